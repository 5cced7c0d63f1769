"""The sections of an experiment's report on whether the silences or the words reveal the label."""

from dataclasses import dataclass

from engine.core.wording import percent
from engine.experiments.results import Results
from engine.reports.exhibits import Section
from engine.reports.experiment.cells import estimate, tested
from engine.reports.marks import stated
from engine.scoring.performance import Performance


@dataclass(frozen=True)
class _Wording:
    section: str
    question: str
    method: str
    fault: str
    evidence: str


_CONTROLS = {
    "silence control": _Wording(
        "control",
        "Are the microphones doing the work?",
        "The silence control tries to tell the labels apart from the parts of each recording where "
        "nobody speaks, so it can succeed only through microphones, rooms and noise.",
        "the way these recordings were made differs between labels, and some of every system's "
        "score may come from that and not from the speech",
        "the silences",
    ),
    "text control": _Wording(
        "text-control",
        "Are the words doing the work?",
        "The text control tries to tell the labels apart from the transcripts, with no audio, so "
        "it can succeed only through what was said.",
        "the words differ between labels, and some of every system's score may come from what was "
        "said and not from how it was said",
        "the words",
    ),
}


def controls(results: Results) -> list[Section]:
    return [
        Section(
            wording.section, wording.question, text=[_paragraph(control, results.labels, wording)]
        )
        for name, wording in _CONTROLS.items()
        if (control := results.controls.get(name))
    ]


def _paragraph(control: Performance, labels: list[str], wording: _Wording) -> str:
    opening = f"{wording.method} It is never fused. On {tested(control, labels)},"
    if control.uar is None:
        return f"{opening} it can show nothing."
    return (
        f"{opening} its unweighted average recall is {stated(estimate(control, 'uar'))}, where "
        f"guessing gives {percent(control.chance.uar)}. {_verdict(control, wording)}"
    )


def _verdict(control: Performance, wording: _Wording) -> str:
    # UAR has no interval when every answer is right, so accuracy is used then.
    measure = "uar" if control.intervals["uar"] else "accuracy"
    interval = control.intervals[measure]
    if interval and interval[0] > getattr(control.chance, measure):
        return f"That is above chance: {wording.fault}."
    if interval or (control.uar or 0) <= (control.chance.uar or 0):
        return (
            f"That is not clearly above chance, so {wording.evidence} give no sign of such a fault."
        )
    return "There are too few speakers to tell that from chance."
