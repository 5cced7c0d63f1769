"""The methods paragraph, filled in from what was really run."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from app.experiments.orm import OWN_RECIPE
from engine.comparison.evidence import System
from engine.comparison.panel import Panel
from engine.comparison.summary import repeated
from engine.core.wording import counted

if TYPE_CHECKING:
    from app.studies.listeners.orm import ErasedBy
    from app.studies.orm import Study
    from engine.reports.comparison.comparison import Comparison
    from engine.reports.comparison.source import Source


def paragraph(comparison: "Comparison") -> str:
    source, panel, labels = comparison.source, comparison.panel, comparison.labels
    sentences = [
        f"{counted(len(panel.listeners), 'listener')} gave "
        f"{counted(len(panel.judgements), 'judgement')} "
        f"({_span(np.bincount(panel.listener).tolist())} each) of "
        f"{counted(len(panel.clips), 'clip')} from {counted(len(panel.speakers), 'speaker')}, "
        f"choosing among {len(labels)} labels ({_labels(labels)})."
    ]
    if restrictions := comparison.subset.restrictions:
        sentences.append(f"The analysis is restricted to {listed(restrictions)}.")
    if panel.evidence.synthetic:
        sentences.append("The speech was synthetic.")
    sentences += [*source.task(panel.recordings), *comparison.omissions.sentences()]
    if comparison.filters.experiment:
        sentences.append(f"The systems are those of {source.experiment}.")
    sentences += [
        *source.training,
        source.erasure_mark,
        *_machine(source, panel),
        *comparison.omissions.unanswered(),
        *repeated(panel),
        *source.warnings,
        *_statistics(panel),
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
    band = f", limited to {clips.low_hz:g}–{high:g} Hz" if limited else ""
    everyone = practice.given_to == "everyone"
    who = "Listeners" if everyone else "A random half of the study's listeners"
    sentences = {
        "Listeners were recruited through Prolific.": design.recruitment.by == "prolific",
        f"Clips were {kind} of {_span([round(s, 1) for s in seconds])} s, played in a web browser "
        f"at equal loudness and a sample rate of {study.rate:,} Hz{band}.": True,
        f"Each could be played at most {counted(clips.max_plays or 0, 'time')}.": clips.max_plays,
        "They could be replayed freely.": not clips.max_plays,
        "Listeners rated their confidence in each answer on a five-point scale.": True,
        f"{who} first had {counted(practice.per_label, 'practice clip')} of each label, with "
        "feedback, from speakers who were not in the test.": practice.per_label,
        "Headphone use was tested with Huggins pitch (Milne et al., 2021).": (
            quality.headphones != "off"
        ),
        f"The test included {counted(quality.attention_checks, 'attention check')}.": (
            quality.attention_checks
        ),
    }
    return _that_apply(sentences)


def erasures(listeners: Mapping["ErasedBy", int], speakers: int) -> list[str]:
    """`listeners` counts them by who erased them."""
    fates: dict[ErasedBy, str] = {
        "listener": "{} withdrew, and their data were erased",
        "researcher": "a researcher erased the data of {}",
        "unrecorded": "the data of {} were erased, with no record of whether they withdrew or a "
        "researcher erased them",
    }
    events = [
        fate.format(counted(listeners[by], "listener"))
        for by, fate in fates.items()
        if listeners.get(by)
    ]
    if speakers:
        events.append(
            f"the clips of {counted(speakers, 'speaker')} were erased, with their judgements"
        )
    return [f"In the whole study, {event}." for event in events]


def training(about: Mapping[str, Any], systems: Mapping[str, System]) -> list[str]:
    own = about["recipe"] == OWN_RECIPE
    recipe = "A custom recipe" if own else f"The recipe “{_without_folder(about['recipe'])}”"
    encoders = [_without_folder(name) for name in about.get("encoders", ())]
    return [
        f"{recipe}, with seed {about['seed']}, gave {counted(len(systems), 'automatic system')} "
        f"({', '.join(systems)}).",
        f"Speech was encoded with {listed(encoders)}." if encoders else "",
        about["protocol"],
        "Each clip was scored as it was played, by the model that had not been trained on its "
        "speaker.",
    ]


def _without_folder(name: str) -> str:
    """An encoder may be a folder on the server, whose place is no part of the methods."""
    path = PurePath(name)
    return path.name if path.is_absolute() else name


def _machine(source: "Source", panel: Panel) -> list[str]:
    systems, lead = panel.evidence.systems, panel.evidence.lead
    pretrained = [name for name, system in systems.items() if system.pretrained]
    text = [name for name, system in systems.items() if system.text]
    blind = source.training and lead == source.evidence.lead
    chosen = ", which was chosen without the test speakers" if blind else ""
    sentences = {
        f"A pretrained encoder, whose training data may include these speakers, was used by "
        f"{listed(pretrained)}.": pretrained,
        f"A transcript was given to {listed(text)}.": text,
        f"Listeners are compared with {lead}{chosen}, on the clips that both judged.": lead,
    }
    return _that_apply(sentences)


def _statistics(panel: Panel) -> list[str]:
    lead, both = panel.evidence.lead, panel.people.units.enough
    sentences = {
        "Differences in accuracy are paired by clip, with every clip weighted equally. Error "
        "consistency is Cohen's κ of right and wrong answers (Geirhos et al., 2020), pooled over "
        "judgements.": lead,
        "Agreement is Krippendorff's α for nominal data.": len(set(panel.item)) < len(panel.item),
        "Intervals are 95% intervals from a two-way jackknife over speakers and listeners (over "
        "speakers alone for systems), in Wilson's form for proportions.": both,
        "Systems have 95% intervals from a jackknife over speakers, in Wilson's form. There are "
        "too few listeners for theirs.": lead and not both and panel.machines[lead].units.enough,
    }
    return _that_apply(sentences)


def _that_apply(sentences: Mapping[str, object]) -> list[str]:
    return [sentence for sentence, applies in sentences.items() if applies]


def _labels(labels: Sequence[str]) -> str:
    return ("; " if any("," in label for label in labels) else ", ").join(labels)


def _span(values: Sequence[float]) -> str:
    low, high = min(values, default=0), max(values, default=0)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
