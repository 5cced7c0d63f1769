"""The "erased speaker" mark, as the API's replies carry it."""

from pydantic import Field

from app.experiments.orm import Experiment
from app.platform.web.api import Reply


class ErasureMark(Reply):
    erased_speakers: int = Field(0, description="Speakers trained on, and since erased.")
    erased_test_speakers: int = Field(0, description="Speakers only tested, and since erased.")
    erasure_mark: str = Field("", description="A notice of that, to show to readers. Or empty.")


def mark_of_figures(experiment: Experiment) -> dict[str, object]:
    return ErasureMark.model_validate(experiment).model_dump()


def mark_of_model(experiment: Experiment) -> dict[str, object]:
    """Speakers who only calibrated a fold's model count as test speakers of the final model."""
    return {
        "erased_speakers": experiment.erased_speakers - experiment.erased_fold_speakers,
        "erased_test_speakers": experiment.erased_test_speakers + experiment.erased_fold_speakers,
        "erasure_mark": experiment.model_erasure_mark,
    }
