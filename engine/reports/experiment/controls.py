"""The sections of an experiment's report on whether something but the speech gives labels away."""

from dataclasses import dataclass
from typing import Any

from engine.core.wording import percent
from engine.reports.exhibits import Section
from engine.reports.marks import stated
from engine.reports.measures import measure, tested


@dataclass(frozen=True)
class _Wording:
    section: str
    question: str
    method: str
    fault: str
    evidence: str


_CONTROLS = {
    "control": _Wording(
        "control",
        "Are the microphones doing the work?",
        "The silence control tries to tell the labels apart from the parts of each recording where "
        "nobody speaks, so it can succeed only through microphones, rooms and noise.",
        "the way these recordings were made differs between labels, and some of every system's "
        "score may come from that and not from the speech",
        "the silences",
    ),
    "text_control": _Wording(
        "text-control",
        "Are the words doing the work?",
        "The text control tries to tell the labels apart from the transcripts, with no audio, so "
        "it can succeed only through what was said.",
        "the words differ between labels, and some of every system's score may come from what was "
        "said and not from how it was said",
        "the words",
    ),
}


def controls(results: dict[str, Any]) -> list[Section]:
    return [
        Section(words.section, words.question, text=[_paragraph(entry, results["labels"], words)])
        for key, words in _CONTROLS.items()
        if (entry := results.get(key))
    ]


def _paragraph(entry: dict[str, Any], labels: list[str], words: _Wording) -> str:
    opening = f"{words.method} It is never fused. On {tested(entry, labels)},"
    if entry["uar"] is None:
        return f"{opening} it can show nothing."
    return (
        f"{opening} its unweighted average recall is {stated(measure(entry, 'uar'))}, where "
        f"guessing gives {percent(entry['chance']['uar'])}. {_verdict(entry, words)}"
    )


def _verdict(entry: dict[str, Any], words: _Wording) -> str:
    # Recall has no interval when every answer is right, which is the plainest fault of all.
    judged = "uar" if entry["intervals"]["uar"] else "accuracy"
    interval = entry["intervals"][judged]
    if interval and interval[0] > entry["chance"][judged]:
        return f"That is above chance: {words.fault}."
    if interval or entry["uar"] <= entry["chance"]["uar"]:
        return (
            f"That is not clearly above chance, so {words.evidence} give no sign of such a fault."
        )
    return "There are too few speakers to tell that from chance."
