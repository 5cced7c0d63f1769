"""The recordings of a corpus that a study may play, and the plan that is made from them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.corpora.service import as_recording, recordings_of
from app.experiments.audio_matching import models_for_speakers
from app.experiments.orm import Experiment
from app.experiments.service import results_of
from app.platform.database import find
from app.platform.settings import Settings
from app.studies.design.files import DesignError
from app.studies.design.schema import Design
from app.studies.design.sections import MAX_CLIP_SECONDS
from app.studies.orm import Study
from app.studies.plan import MIN_SECONDS, ClipPlan, plan_clips
from app.studies.tasks.dealing import Candidate
from engine.core.errors import IsoglossError
from engine.core.names import column_key, name_key
from engine.corpus.row_filter import RowFilter, described, matches, unmatched


def plan_for(
    db: Session, settings: Settings, study: Study, design: Design, unaligned: Collection[int] = ()
) -> ClipPlan:
    """With an experiment, only speakers whom one of its models never heard can be played."""
    everything = recordings_of(db, study.corpus_id)
    everything.sort(key=lambda row: (row.speaker, row.label, row.digest))
    experiment = find(db, Experiment, study.experiment_id) if study.experiment_id else None
    unheard = _unheard(experiment, settings, everything) if experiment else everything
    if not unheard:
        raise IsoglossError("The corpus has no recording that a study could use.")
    wanted = rows_wanted(experiment, settings, design)
    rows = _selected(settings, everything, unheard, wanted)
    candidates = _candidates(settings, rows, design)
    dropped, taken = _dropped(everything, design), {candidate.id for candidate in candidates}
    outsiders = [_candidate(row) for row in everything if row.id not in taken]
    plan = plan_clips(candidates, design, dropped={*dropped, *unaligned}, outsiders=outsiders)
    left_out = {
        "without the chosen words": len(rows) - len(candidates),
        "dropped by you": len(dropped & taken),
        **plan.left_out,
    }
    left_out = {reason: count for reason, count in left_out.items() if count}
    return replace(plan, left_out=left_out, rows=described(wanted))


def rows_wanted(experiment: Experiment | None, settings: Settings, design: Design) -> RowFilter:
    """The experiment's test material, with the design's own choice in any column that it names."""
    tested: Mapping[str, Any] = {}
    if experiment and not experiment.imported and design.clips.follow_experiment:
        tested = results_of(experiment, settings).recipe["protocol"].get("test", {})
    return {
        column_key(column): tuple(values) if isinstance(values, list) else values
        for column, values in (*tested.items(), *design.clips.rows.items())
    }


def _unheard(
    experiment: Experiment, settings: Settings, rows: Sequence[StoredRecording]
) -> list[StoredRecording]:
    unheard = models_for_speakers(experiment, settings, rows)
    if experiment.imported and rows and not unheard:
        raise IsoglossError(
            f"The {experiment.noun} has no model that can score any speaker of the corpus. A "
            "model cannot score the speakers that it was trained on, who are recognised by "
            "their audio or else by their names. If these are other people, rename them."
        )
    return [row for row in rows if row.speaker in unheard]


def _selected(
    settings: Settings,
    everything: Sequence[StoredRecording],
    rows: Sequence[StoredRecording],
    wanted: RowFilter,
) -> Sequence[StoredRecording]:
    if not wanted:
        return rows
    if problem := unmatched([as_recording(row, settings) for row in everything], wanted):
        raise DesignError({"clips.rows": f"It {problem.removesuffix('.')}"})
    if not (selected := [row for row in rows if matches(as_recording(row, settings), wanted)]):
        problem = f"No recording that can be played is one whose {described(wanted)}"
        raise DesignError({"clips.rows": problem})
    return selected


def _candidate(row: StoredRecording) -> Candidate:
    return Candidate(row.id, row.speaker, row.label, row.seconds)


def _candidates(
    settings: Settings, rows: Sequence[StoredRecording], design: Design
) -> list[Candidate]:
    """With chosen words, a candidate's length is an estimate from its share of the text."""
    first, last = design.clips.from_words, design.clips.to_words
    if not first:
        return list(map(_candidate, rows))
    from engine.analysis.phones.passages import passage_share

    candidates = []
    for row in rows:
        if share := passage_share(as_recording(row, settings), first, last):
            seconds = min(max(share * row.seconds, MIN_SECONDS), MAX_CLIP_SECONDS)
            candidates.append(_candidate(row)._replace(seconds=seconds if last else row.seconds))
    if lost := {row.label for row in rows} - {candidate.label for candidate in candidates}:
        passage = f"“{first}” and then “{last}”" if last else f"“{first}”"
        problem = f"No transcript or alignment file of {min(lost)} has {passage}"
        raise DesignError({"clips.from_words": problem})
    return candidates


def _dropped(rows: Sequence[StoredRecording], design: Design) -> set[int]:
    exactly = {row.name: row.id for row in rows}
    loosely = {name_key(row.name): row.id for row in rows} if design.clips.dropped else {}
    ids = {name: exactly.get(name) or loosely.get(name_key(name)) for name in design.clips.dropped}
    if unknown := [name for name, number in ids.items() if number is None]:
        raise DesignError({"clips.dropped": f"The corpus has no recording {unknown[0][:200]!r}"})
    return set(filter(None, ids.values()))
