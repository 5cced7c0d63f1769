"""The methods paragraph, filled in from what was really run."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from app.experiments.tables import OWN_RECIPE
from app.pages import counted
from engine.comparison.evidence import System
from engine.comparison.panel import Panel

if TYPE_CHECKING:
    from app.comparison.filters import Filters
    from app.comparison.source import Source
    from app.studies.quality import Standing
    from app.studies.tables import Study


def paragraph(source: "Source", filters: "Filters", panel: Panel) -> str:
    sizes, labels = np.bincount(panel.listener), panel.labels
    sentences = [
        f"{counted(len(panel.listeners), 'listener')} gave "
        f"{counted(len(panel.judgements), 'judgement')} ({_span(sizes.tolist())} each) of "
        f"{counted(len(panel.clips), 'clip')} from {counted(len(panel.speakers), 'speaker')}, "
        f"choosing among {len(labels)} labels ({', '.join(labels)}).",
        "The speech was synthetic." * panel.evidence.synthetic,
        *source.task,
        _exclusions(source, filters),
        f"The analysis is restricted to {_listed(filters.described())}."
        * bool(filters.described()),
        *source.training,
        *_machine(source, panel),
        f"The analysis was made with Isogloss {version('isogloss')}.",
    ]
    return " ".join(filter(None, sentences))


def task(study: "Study", seconds: Sequence[float]) -> list[str]:
    design = study.design
    clips, quality, practice = design.clips, design.quality, design.practice
    if not study.rate or not seconds:
        return []
    kind = "whole recordings" if clips.whole_recordings else "excerpts"
    high = min(clips.high_hz or study.rate / 2, study.rate / 2)
    limited = clips.low_hz > 0 or high < study.rate / 2
    who = "Listeners" if practice.given_to == "everyone" else "A random half of the listeners"
    sentences = [
        {"prolific": "Listeners were recruited through Prolific."}.get(design.recruitment.by, ""),
        f"Clips were {kind} of {_span([round(s, 1) for s in seconds])} s, played in a web browser "
        f"at equal loudness and a sample rate of {study.rate:,} Hz"
        + f", limited to {clips.low_hz:g}–{high:g} Hz" * limited
        + ".",
        f"Each could be played at most {counted(clips.max_plays, 'time')}."
        if clips.max_plays
        else "They could be replayed freely.",
        "Listeners rated their confidence in each answer on a five-point scale.",
        f"{who} first had {counted(practice.per_label, 'practice clip')} of each label, with "
        "feedback, from speakers who were not in the test." * bool(practice.per_label),
        "Headphone use was tested with Huggins pitch (Milne et al., 2021)."
        * (quality.headphones != "off"),
        f"The test included {counted(quality.attention_checks, 'attention check')}."
        * bool(quality.attention_checks),
    ]
    return [sentence for sentence in sentences if sentence]


def losses(erased: int, listeners: Sequence["Standing"]) -> list[str]:
    """The people and the answers that no figure shows, whatever the filters."""
    screened = sum(one.status == "screened_out" for one in listeners)
    left = sum(one.status == "idle" and not one.judged for one in listeners)
    unheard, judged = sum(one.unheard for one in listeners), sum(one.judged for one in listeners)
    counts = {
        f"The checks of sound screened out {counted(screened, 'listener')}.": screened,
        f"{counted(left, 'listener')} consented but left before judging a clip.": left,
        f"In the whole study, listeners skipped {unheard:,} of {unheard + judged:,} test clips as "
        "inaudible, and those are not counted.": unheard,
        f"{counted(erased, 'listener')} withdrew, and their data were erased.": (erased),
    }
    return [sentence for sentence, count in counts.items() if count]


def training(about: Mapping[str, Any], systems: Mapping[str, System]) -> list[str]:
    own = about["recipe"] == OWN_RECIPE
    recipe = "A custom recipe" if own else f"The recipe “{about['recipe']}”"
    encoders = about.get("encoders", ())
    return [
        f"{recipe}, with seed {about['seed']}, gave {counted(len(systems), 'automatic system')} "
        f"({', '.join(systems)}).",
        f"Speech was encoded with {_listed(encoders)}." * bool(encoders),
        about["protocol"],
        "Each clip was scored as it was played, by the model that had not been trained on its "
        "speaker.",
    ]


def flags(reasons: Iterable[str]) -> list[str]:
    """The kinds among listeners' reasons for exclusion, without counts or a researcher's notes."""
    kinds = (re.sub(r"\d+ of \d+", "too many", reason) for reason in reasons)
    return sorted({re.sub(r"(?s)^researcher:.*", "flagged by a researcher", k) for k in kinds})


def _exclusions(source: "Source", filters: "Filters") -> str:
    flagged = {each.listener for each in source.evidence.judgements if each.excluded}
    if not flagged or filters.listeners == "flagged":
        return ""
    reasons = f" ({'; '.join(source.flags)})" * bool(source.flags)
    fate = "left out" if filters.listeners == "usable" else "kept"
    return f"The flagged judgements of {counted(len(flagged), 'listener')}{reasons} were {fate}."


def _machine(source: "Source", panel: Panel) -> list[str]:
    systems, lead = panel.evidence.systems, panel.evidence.lead
    pretrained = [name for name, system in systems.items() if system.pretrained]
    text = [name for name, system in systems.items() if system.text]
    chosen = ", which was chosen without the test speakers" * bool(
        source.training and lead == source.evidence.lead
    )
    people = panel.people
    return [
        f"A pretrained encoder, whose training data may include these speakers, was used by "
        f"{_listed(pretrained)}." * bool(pretrained),
        f"A transcript was given to {_listed(text)}." * bool(text),
        f"Listeners are compared with {lead}{chosen}, on the clips that both judged. Differences "
        "are paired by clip, with every clip weighted equally. Error consistency is Cohen's κ of "
        "right and wrong answers (Geirhos et al., 2020), pooled over judgements." * bool(lead),
        "Agreement is Krippendorff's α for nominal data." * bool(max(panel.heard, default=0) > 1),
        "Intervals are 95% intervals from a two-way jackknife over speakers and listeners (over "
        "speakers alone for systems), in Wilson's form for proportions." * people.units.enough,
    ]


def _span(values: Sequence[float]) -> str:
    low, high = min(values, default=0), max(values, default=0)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
