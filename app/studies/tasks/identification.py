"""Identification: the listener gives each clip a label, and says how sure they are."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.tasks.protocol import Probabilities, Task, built_in_question, confidence_question

if TYPE_CHECKING:
    from engine.reports.comparison.report import Report


class Identification(Task):
    answer_meaning = "The label that the listener chose."

    def questions(self, design: Design) -> list[Question]:
        label = built_in_question("answer", kind="choice", text=design.prompt, from_labels=True)
        return [label, confidence_question(design)]

    def right_answer(self, labels: Sequence[str]) -> str:
        return labels[0]

    def machine_answer(self, clips: Sequence[Probabilities]) -> str:
        return max(clips[0], key=clips[0].__getitem__)

    def name_of_answer(self, design: Design, answer: str) -> str:
        return design.name_of(answer)

    def report(self) -> "type[Report]":
        from engine.reports.comparison.report import ComparisonReport

        return ComparisonReport
