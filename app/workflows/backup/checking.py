"""Reads every file that a row refers to, to find any that are missing or damaged."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import is_zipfile

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison.orm import PendingComparison, StoredComparison
from app.comparison.uploads.stored import COLUMNS, JUDGEMENTS, RECEIVED, SCORES, erased_counts
from app.corpora.jobs import ARCHIVE, DIGESTS, UNPACKED
from app.corpora.orm import StoredRecording, Upload
from app.corpora.service import as_recording
from app.experiments import contents
from app.experiments.orm import Experiment, StoredModel
from app.platform.settings import Settings
from app.studies.orm import StoredClip
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.corpus.check import check_manifest
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.audio.decoding import decode, digest
from engine.reports.comparison.inputs import ERASED, read_stored_inputs

_SLACK_SECONDS = 0.002


@dataclass(frozen=True, order=True)
class BadFile:
    path: str
    """Relative to the data folder."""
    problem: str
    owner: str

    def __str__(self) -> str:
        return f"{self.path} is {self.problem} ({self.owner})"


CheckFunction = Callable[[], list[str]]
"""Checks one row's file or folder, and returns the paths that cannot be used."""


class FileChecker:
    """A file never changes once a row refers to it, so each is read only once."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.root = settings, settings.data_dir
        self._unusable: dict[str, list[str]] = {}
        self._same_samples: dict[bytes, dict[str, bool]] = defaultdict(dict)
        """By format (a file's first bytes), whether each file decodes as it did on import."""

    def faults(self, db: Session, progress: Progress) -> list[BadFile]:
        checks = list(self._checks(db))
        db.commit()
        for done, (path, _, check) in enumerate(checks):
            if path not in self._unusable:
                progress("Checking the files", done / len(checks))
                try:
                    self._unusable[path] = check()
                except (IsoglossError, OSError):
                    self._unusable[path] = [path]
        altered = self._altered()
        return sorted(
            BadFile(file, "damaged" if (self.root / file).exists() else "missing", owner)
            for path, owner, _ in checks
            for file in ([path] if path in altered else self._unusable[path])
        )

    def _checks(self, db: Session) -> Iterator[tuple[str, str, CheckFunction]]:
        for recording in db.scalars(select(StoredRecording)).all():
            owner = f"{recording.name} in corpus {recording.corpus_id}"
            yield recording.file, owner, partial(self._recording, recording)
            if recording.alignment:
                yield recording.alignment, owner, partial(self._alignment, recording)
        for clip in db.scalars(select(StoredClip)).all():
            if clip.file:
                check = partial(self._clip, clip.file, clip.seconds)
                yield clip.file, f"a clip of study {clip.study_id}", check
        for experiment in db.scalars(select(Experiment)).all():
            if folder := experiment.folder:
                yield folder, f"experiment {experiment.id}", partial(self._experiment, experiment)
        for model in db.scalars(select(StoredModel)).all():
            yield model.file, f"model {model.id}", partial(self._model, model.file)
        for stored in db.scalars(select(StoredComparison)).all():
            yield stored.folder, f"comparison {stored.id}", partial(self._tables, stored.folder)
        for pending in db.scalars(select(PendingComparison)).all():
            owner = f"unconfirmed comparison {pending.id}"
            yield pending.folder, owner, partial(self._received, pending.folder)
        for upload in db.scalars(select(Upload)).all():
            if upload.folder and not upload.job.active:
                yield upload.folder, f"upload {upload.id}", partial(self._upload, upload)

    def _recording(self, row: StoredRecording) -> list[str]:
        audio = decode(path := self.root / row.file)
        if abs(audio.seconds - row.seconds) > _SLACK_SECONDS:
            return [row.file]
        with path.open("rb") as file:
            self._same_samples[file.read(3)][row.file] = digest(audio) == row.digest
        return []

    def _altered(self) -> set[str]:
        """Recordings whose samples have changed since they were imported.

        If every file of a format differs, the decoder has changed instead, and none is reported.
        """
        return {
            path
            for files in self._same_samples.values()
            if len(files) == 1 or any(files.values())
            for path, same in files.items()
            if not same
        }

    def _alignment(self, row: StoredRecording) -> list[str]:
        given_alignment(as_recording(row, self.settings), self.root / str(row.alignment))
        return []

    def _clip(self, path: str, seconds: float) -> list[str]:
        return [path] if abs(decode(self.root / path).seconds - seconds) > _SLACK_SECONDS else []

    def _experiment(self, experiment: Experiment) -> list[str]:
        folder, files = experiment.folder, contents.read_contents(experiment, self.settings)
        unusable = [f"{folder}/{name}" for name in files.unreadable_tables]
        return unusable + [f for name in files.fold_models for f in self._model(f"{folder}/{name}")]

    def _model(self, path: str) -> list[str]:
        return [] if contents.read_model(self.root / path) else [path]

    def _tables(self, name: str) -> list[str]:
        folder = self.root / name
        unusable = [file for file in COLUMNS if not (folder / file).is_file()]
        if not unusable:
            try:
                read_stored_inputs(name, folder / JUDGEMENTS, folder / SCORES)
            except IsoglossError as error:
                unusable.append(SCORES if str(error).startswith(SCORES) else JUDGEMENTS)
        if erased_counts(folder) is None:
            unusable.append(ERASED)
        return [f"{name}/{file}" for file in unusable]

    def _received(self, folder: str) -> list[str]:
        paths = (f"{folder}/{name}" for name in (RECEIVED, SCORES))
        return [path for path in paths if not (self.root / path).exists()]

    def _upload(self, upload: Upload) -> list[str]:
        folder: Path = self.root / upload.folder
        if upload.findings is None:
            readable = is_zipfile(folder / ARCHIVE) or (folder / UNPACKED).is_dir()
            return [] if readable else [f"{upload.folder}/{ARCHIVE}"]
        if not (folder / DIGESTS).is_file():
            return [f"{upload.folder}/{DIGESTS}"]
        if not upload.importable:
            return []
        check = check_manifest(folder / UNPACKED, options=upload.options, confined=True)
        return [f"{upload.folder}/{UNPACKED}"] if check.problems else []
