"""Rating: the listener places each clip on a scale, and is asked for no label."""

from typing import TYPE_CHECKING

from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.tasks.protocol import Task, built_in_question

if TYPE_CHECKING:
    from engine.reports.comparison.report import Report


class RatingTask(Task):
    has_right_answers = False
    measure = "per cent of the rating scale"
    deviation = 0.3
    answer_meaning = "The listener's rating."

    def problems(self, design: Design) -> dict[str, str]:
        return (
            {"show_results": "A rating has no right answer to show"} if design.show_results else {}
        )

    def questions(self, design: Design) -> list[Question]:
        scale = design.rating.model_dump(include={"min_name", "max_name"})
        scale |= {"min": 1, "max": design.rating.points}
        return [built_in_question("answer", kind="scale", text=design.prompt, **scale)]

    def report(self) -> "type[Report]":
        from engine.reports.comparison.rating_report import RatingReport

        return RatingReport
