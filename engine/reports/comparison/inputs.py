"""What a comparison's report is made from: the evidence, and facts about its origin."""

import posixpath
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ValidationError

from engine.comparison.evidence import Evidence
from engine.comparison.reading.exports import add_export
from engine.comparison.reading.judgement_table import add_judgements
from engine.comparison.reading.score_table import read_scores
from engine.core.wording import counted
from engine.experiments.folder import SCORES_FILE, DamagedResultsError, read_results
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import TableInput

ERASED = "erased.json"
"""A file beside an upload's tables. It counts the speakers and listeners who were erased."""

_SAME_AUDIO = (
    "Two tables cannot show that both sides were given the same audio. Check that they were."
)


@dataclass(frozen=True, kw_only=True)
class Participant:
    """Someone who consented to a study, whether or not they then judged a clip."""

    condition: str
    groups: Mapping[str, Sequence[str]]
    flags: Sequence[str]
    """The reasons for which they are flagged."""
    screened_out: bool
    judged: bool
    skipped: Sequence[str]
    """The recordings that they could not hear."""


@dataclass(frozen=True, kw_only=True)
class ComparisonInputs:
    title: str
    evidence: Evidence
    task: Callable[[Sequence[str]], Sequence[str]]
    """Given the recordings that are counted, returns the methods' sentences on the task."""
    training: Sequence[str] = ()
    """The methods' sentences on how the systems were trained and given the clips."""
    participants: Mapping[str, Participant] = field(default_factory=dict)
    """By listener, where they are known."""
    erasures: Sequence[str] = ()
    """Sentences on who was erased. Filters cannot apply to these, since the data are gone."""
    experiment: str = ""
    """The number and name of the experiment whose systems scored the clips."""
    erasure_mark: str = ""
    """That experiment's warning that some of its speakers have since been erased."""
    cautions: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """The researcher's names for labels."""
    label_questions: Collection[str] = ()
    """The questions whose replies are labels."""
    clip_urls: Mapping[str, str] = field(default_factory=dict)
    """The URL of each recording's clip, where there is audio."""

    @property
    def warnings(self) -> list[str]:
        return [f"These figures may be wrong: {fault}." for fault in self.evidence.faults]

    def name_of(self, label: str) -> str:
        return self.names.get(label, label)

    def name_of_reply(self, question: str, reply: str) -> str:
        return self.name_of(reply) if question in self.label_questions else reply

    def name_of_recording(self, recording: str) -> str:
        """Hide the folder that all recordings share, since a manifest may give absolute paths."""
        return recording.removeprefix(self._shared_folder)

    @cached_property
    def _shared_folder(self) -> str:
        folders = [posixpath.dirname(name) for name in self.evidence.clips if name.startswith("/")]
        return posixpath.join(posixpath.commonpath(folders), "") if folders else ""


class _Erased(BaseModel):
    speakers: int = 0
    listeners: int = 0


def read_inputs(
    title: str, judgements: TableInput, scores: TableInput, mapping: ColumnMapping
) -> ComparisonInputs:
    """Read judgements as any tool saves them, from a file, a folder or a table in memory."""
    evidence = add_export(read_scores(scores), judgements, mapping)
    return _from_tables(title, _with_marks(evidence, scores))


def read_stored_inputs(title: str, judgements: Path, scores: Path) -> ComparisonInputs:
    """Read an upload's stored tables, which have our own columns, without guessing anything."""
    evidence = add_judgements(read_scores(scores, stored=True), judgements, stored=True)
    return replace(_from_tables(title, evidence), erasures=_erasures(judgements.with_name(ERASED)))


def _from_tables(title: str, evidence: Evidence) -> ComparisonInputs:
    return ComparisonInputs(
        title=title,
        evidence=evidence,
        task=_table_task,
        cautions=[_SAME_AUDIO],
    )


def _table_task(recordings: Sequence[str]) -> list[str]:
    """Not a lambda, so that a comparison can be sent to another process."""
    return ["Judgements and systems' scores were read from tables."]


def _erasures(path: Path) -> list[str]:
    if not path.is_file():
        return []
    try:
        erased = _Erased.model_validate_json(path.read_bytes())
    except ValidationError:
        return [f"Some rows may have been erased from the tables, but {ERASED} cannot be read."]
    return [
        f"The rows of {counted(count, noun)} were erased from the whole tables after their upload."
        for noun, count in (("speaker", erased.speakers), ("listener", erased.listeners))
        if count
    ]


def _with_marks(evidence: Evidence, scores: TableInput) -> Evidence:
    """Take the marks of an experiment's scores.csv from the results.json beside it."""
    if not isinstance(scores, Path) or scores.name != SCORES_FILE:
        return evidence
    try:
        results = read_results(scores.parent)
    except DamagedResultsError:
        return evidence  # There is none, or it is from another program.
    if not evidence.systems.keys() <= results.systems.keys():
        return evidence  # It is from another experiment.
    systems = {}
    for name, system in evidence.systems.items():
        marks = results.systems[name].model_dump(include={"pretrained", "text", "custom"})
        systems[name] = replace(system, **marks)
    synthetic = evidence.synthetic or results.corpus.synthetic
    return replace(evidence, systems=systems, synthetic=synthetic)
