"""The sentences of the methods paragraph that describe a study and its experiment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from sqlalchemy.orm import Session

from app.experiments.orm import OWN_RECIPE
from app.studies.clips import babble_of
from app.studies.design.schema import Design
from app.studies.listeners.orm import ErasedBy
from app.studies.orm import Study
from app.studies.tasks.registry import TASKS
from engine.comparison.evidence import Level, SystemScores, descriptions
from engine.conditions.condition import BABBLE_VOICES
from engine.core.grouping import group_pairs
from engine.core.private_paths import without_folders
from engine.core.wording import counted, listed, quoted
from engine.corpus.row_filter import described
from engine.reports.captions import span, that_apply

_MAX_NAMED = 10
_MATCHED = (
    "Matched systems were trained again in the same folds, on the training recordings under the "
    "clips' filter, noise or other alteration, and were calibrated on cuts of any chosen length."
)


def task(study: Study, seconds: Sequence[float], material: Sequence[str]) -> list[str]:
    """What listeners did. `seconds` holds the lengths of the clips that are counted."""
    design = study.design
    clips, quality, practice = design.clips, design.quality, design.practice
    if not study.rate or not seconds:
        return []
    kind = "whole recordings" if clips.whole_recordings else "excerpts"
    high = min(clips.high_hz or study.rate / 2, study.rate / 2)
    limited = clips.low_hz > 0 or high < study.rate / 2
    band = f", limited to {clips.low_hz:g}–{high:g} Hz" if limited else ""
    task = TASKS[design.task]
    pairs = task.clips_per_trial == 2
    examples = f"{counted(practice.per_label, 'practice clip')} of each label"
    everyone = practice.given_to == "everyone"
    who = "Listeners" if everyone else "A random half of the study's listeners"
    sentences = {
        "Listeners were recruited through Prolific.": design.recruitment.by == "prolific",
        f"Clips were {kind} of {span([round(s, 1) for s in seconds])} s, played in a web browser "
        f"at equal loudness and a sample rate of {study.rate:,} Hz{band}.": True,
        f"Each could be played at most {counted(clips.max_plays or 0, 'time')}.": clips.max_plays,
        "They could be replayed freely.": not clips.max_plays,
        "The two clips of a pair were from different speakers, with a beep between them. Half of "
        f"each listener's pairs{', to the nearest pair,' if study.set_size % 2 else ''} shared a "
        "label.": pairs,
        "Both were under one condition.": pairs and len(design.levels) > 1,
        f"Listeners were asked “{design.prompt}” on a scale of {design.rating.points} points.": (
            not task.has_right_answers
        ),
        "Listeners rated their confidence in each answer on a five-point scale.": (
            task.has_right_answers
        ),
        f"The study was presented in {design.say.language_name}.": design.language != "en",
        f"{who} first had {'practice pairs' if pairs else examples}, "
        f"{'with' if task.has_right_answers else 'without'} feedback, from speakers who were not "
        "in the test.": practice.per_label,
        "Headphone use was tested with Huggins pitch (Milne et al., 2021).": (
            quality.headphones != "off"
        ),
        f"The test included {counted(quality.attention_checks, 'attention check')}.": (
            quality.attention_checks
        ),
    }
    return [*that_apply(sentences), *material, *_conditions(design)]


def material(db: Session, study: Study) -> list[str]:
    """Which speech the clips were made from."""
    clips, voices = study.design.clips, len(babble_of(db, study.id))
    has_babble = any(level.has_babble for level in study.design.levels)
    end = f" to “{clips.to_words}”" if clips.to_words else " on"
    rows = described({column: tuple(values) for column, values in clips.rows.items()})
    sentences = {
        f"Only recordings whose {rows} were played.": rows,
        f"Every clip ran from “{clips.from_words}”{end}, as timed by alignment.": clips.from_words,
        f"Those words could not be timed in {counted(study.unaligned_recordings, 'recording')}, "
        "for which no clip was made.": study.unaligned_recordings,
        f"The researcher dropped {counted(len(clips.dropped), 'recording')} before the study "
        "opened.": clips.dropped,
        f"The babble mixed {BABBLE_VOICES} speakers who were not in the test.": has_babble,
        f"It was made again without {counted(BABBLE_VOICES - voices, 'speaker')} since erased, so "
        "earlier judgements and scores were of slightly different babble.": (
            has_babble and voices < BABBLE_VOICES
        ),
    }
    return that_apply(sentences)


def _conditions(design: Design) -> list[str]:
    levels, presentation = design.levels, design.presentation
    if not design.conditions:
        return []
    several, within = len(levels) > 1, presentation.conditions == "within"
    order = "in a random order"
    if presentation.order == "blocks":
        order = "in blocks whose order was counterbalanced by a Williams square"
    sentences = {
        descriptions(list(map(Level.of, levels))): True,
        "Signal-to-noise ratios were of active speech to noise, in the band played, up to 8 kHz.": (
            any(level.snr_db is not None for level in levels)
        ),
        f"Each listener heard all {len(levels)} conditions, {order}.": several and within,
        "Each of a listener's recordings was played under every condition.": (
            several and presentation.repeat_speakers
        ),
        "Each recording's condition was counterbalanced across listeners.": (
            several and within and not presentation.repeat_speakers
        ),
        "Each listener heard one condition, assigned so as to keep the groups equal in size.": (
            several and not within
        ),
    }
    return that_apply(sentences)


def erasures(listeners: Mapping[ErasedBy, int], speakers: int) -> list[str]:
    """`listeners` counts the erased listeners by who erased them."""
    wordings: dict[ErasedBy, str] = {
        "listener": "{} withdrew, and their data were erased",
        "researcher": "a researcher erased the data of {}",
        "unrecorded": "the data of {} were erased, with no record of whether they withdrew or a "
        "researcher erased them",
    }
    events = [
        wording.format(counted(listeners[by], "listener"))
        for by, wording in wordings.items()
        if listeners.get(by)
    ]
    if speakers:
        events.append(
            f"the clips of {counted(speakers, 'speaker')} were erased, with their judgements"
        )
    return [f"In the whole study, {event}." for event in events]


def training(
    about: Mapping[str, Any], systems: Mapping[str, SystemScores], names: Mapping[int, str]
) -> list[str]:
    """`systems` may include outside ones, of which these sentences say nothing."""
    if not (trained := [name for name, system in systems.items() if not system.outside]):
        return []
    each_clip = "Each clip" if len(trained) == len(systems) else "For these systems, each clip"
    custom = about["recipe"] == OWN_RECIPE
    recipe = "A custom recipe" if custom else f"The recipe “{_without_folder(about['recipe'])}”"
    encoders = [_without_folder(name) for name in about.get("encoders", ())]
    model = "the model that had not been trained on its speaker"
    if "imported" in about:
        model = "a model in whose training audio its speaker was not recognised"
    return [
        f"{recipe}, with seed {about['seed']}, gave {counted(len(trained), 'automatic system')} "
        f"({', '.join(trained)}).",
        f"Speech was encoded with {listed(encoders)}." if encoders else "",
        about["protocol"],
        *_imported_training(about, names),
        f"{each_clip} was scored as it was played, by {model}.",
        _MATCHED if about.get("matched") else "",
    ]


def unscored_clips(about: Mapping[str, Any], names: Mapping[int, str]) -> dict[str, list[str]]:
    """The recordings of the clips that have no score, by reason. `names` is by clip id."""
    by_reason = defaultdict(list)
    for clip_id, reason in about.get("unscored", {}).items():
        if int(clip_id) in names:
            by_reason[reason].append(without_folders(names[int(clip_id)]))
    return {reason: sorted(recordings) for reason, recordings in by_reason.items()}


def cautions(about: Mapping[str, Any], names: Mapping[int, str], *, imported: bool) -> list[str]:
    if imported:
        return _import_cautions(about, names)
    lost = about.get("unmatched", ())
    cautions = [f"No system could be trained under {quoted(lost)}."] if any(lost) else []
    left_out = group_pairs(
        (system, condition)
        for condition, systems in about.get("left_out", {}).items()
        for system in systems
        if system in about["systems"]
    )
    for system, conditions in left_out.items():
        where = f"under {quoted(conditions)}" if any(conditions) else "to match the clips"
        cautions.append(
            f"The system {system} could not be trained {where}, so there the matched "
            f"{about['best']} does without it."
        )
    return cautions


def _import_cautions(about: Mapping[str, Any], names: Mapping[int, str]) -> list[str]:
    """What an imported machine was trained on, and which clips it could not score fairly."""
    cautions = _imported_training(about, names)
    for reason, recordings in unscored_clips(about, names).items():
        more = len(recordings) - _MAX_NAMED
        named = listed([*recordings[:_MAX_NAMED], f"{more:,} more"] if more > 0 else recordings)
        count = counted(len(recordings), "clip")
        cautions.append(f"In the whole study, {count} could not be scored, as {reason}: {named}.")
    return cautions


def _imported_training(about: Mapping[str, Any], names: Mapping[int, str]) -> list[str]:
    if not (facts := about.get("imported")):
        return []
    recordings, speakers = zip(*facts["trained_on"], strict=True)
    models = "Its model was" if len(speakers) == 1 else "Each of its models was"
    speech = " of synthetic speech" if facts["synthetic"] else ""
    namesakes, lacking = names.keys() & facts["namesakes"], facts["not_offered"]
    sentences = {
        f"The machine was imported. {models} trained on {span(recordings)} recordings{speech} "
        f"from {span(speakers)} speakers, labelled {quoted(facts['labels'])}.": True,
        "Its training speakers were recognised by hashes of their audio. These miss audio "
        "that was resampled, compressed or cut differently, and can miss a compressed file that "
        "another computer decoded.": True,
        "No audio of this corpus was recognised, so speakers were matched by name. If the machine "
        "was trained on any of them under another name, the figures flatter it.": not facts[
            "shares_audio"
        ],
        f"For {counted(len(namesakes), 'clip')}, a training speaker had the same name as the "
        "clip's speaker, but no audio in common. If they are the same people, these figures "
        "flatter the machine.": namesakes,
        f"Unlike listeners, it could not answer {quoted(lacking)}.": lacking,
    }
    return that_apply(sentences)


def _without_folder(name: str) -> str:
    """An encoder may be a folder on the server, whose path must not appear in the methods."""
    path = PurePath(name)
    return path.name if path.is_absolute() else name
