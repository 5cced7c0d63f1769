"""`load_corpus`, and the corpus that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engine.core.errors import IsoglossError
from engine.core.wording import counted
from engine.corpus import check
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Corpus
from engine.formats.tables.table import TableInput
from engine.hardware.settings import EngineSettings
from isogloss._arguments import (
    PathArgument,
    ProgressArgument,
    TableArgument,
    as_integer,
    as_mapping,
    as_path,
    as_table,
    as_text,
    explaining_errors,
    reporting,
)
from isogloss._frames import frame_as_table

_OPTIONAL_COLUMNS = (
    *("sex", "age", "split", "start", "end", "channel"),
    *("transcript", "alignment", "tier"),
)


@dataclass(frozen=True, repr=False)
class LoadedCorpus:
    """Labelled recordings whose audio has been read and checked. `len` counts the recordings."""

    _corpus: Corpus

    @property
    def labels(self) -> list[str]:
        return list(self._corpus.labels)

    @property
    def speakers(self) -> list[str]:
        return sorted({recording.speaker for recording in self._corpus.recordings})

    @property
    def synthetic(self) -> bool:
        """Whether any of the speech came from a synthesiser."""
        return self._corpus.synthetic

    @property
    def notes(self) -> list[str]:
        """What was assumed or left out in reading it."""
        return list(self._corpus.notes)

    @property
    def recordings(self) -> pd.DataFrame:
        """A manifest with absolute paths and each recording's `seconds`, indexed by `recording`."""
        rows = [
            {"path": str(recording.path), "speaker": recording.speaker, "label": recording.label}
            | dict(recording.metadata)
            | {"seconds": recording.seconds, "synthetic": self.synthetic}
            | {key: cell for key in _OPTIONAL_COLUMNS if (cell := vars(recording)[key]) is not None}
            for recording in self._corpus.recordings
        ]
        ids = [recording.id for recording in self._corpus.recordings]
        return pd.DataFrame(rows, index=pd.Index(ids, name="recording"))

    def __len__(self) -> int:
        return len(self._corpus.recordings)

    def __repr__(self) -> str:
        speech = " of synthetic speech" if self.synthetic else ""
        counts = f"{counted(len(self), 'recording')}, {counted(len(self.speakers), 'speaker')}"
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([f"<Corpus{speech}: {counts}, labels {self.labels}>", *notes])


@explaining_errors()
def load_corpus(
    source: TableArgument,
    *,
    columns: Mapping[str, str | None] | None = None,
    rows: Mapping[str, object] | None = None,
    per_speaker: int | None = None,
    tier: str | None = None,
    folder: PathArgument | None = None,
    progress: ProgressArgument = True,
) -> LoadedCorpus:
    """Read a corpus and check all its audio, except files that are unchanged since a check.

    Args:
        source: A manifest or a corpus's folder, in any form that the command line reads, or a data
            frame with `path`, `speaker` and `label` columns.
        columns: The heading that holds each of our columns, as in `{"label": "Accent"}`. None as a
            heading means that no column holds it.
        rows: Read only the rows with these values, as in `{"task": ["read", "free"]}`.
        per_speaker: Use at most this many recordings of each speaker.
        tier: The annotation tier that holds the labelled speaker.
        folder: Where a data frame's relative paths start. By default, the working directory.
        progress: False hides the bar. A function receives each stage and the share that is done.

    Raises:
        IsoglossError: Lists every problem. A data frame's rows are counted from 1.
    """
    limit = None if per_speaker is None else as_integer(per_speaker, "per_speaker")
    options = ManifestOptions(as_mapping(columns, rows), limit, as_text(tier, "tier"))
    table: TableInput
    if isinstance(source, pd.DataFrame):
        start = Path.cwd() if folder is None else as_path(folder, "folder")
        table = frame_as_table(source, "the data frame", start)
    elif folder is None:
        table = as_table(source, "The corpus")
    else:
        raise IsoglossError("folder is for a data frame. A file's paths start from its own folder.")
    cache = EngineSettings().cache_dir
    with reporting(progress) as report:
        corpus = check.load_corpus(
            table, options=options, training=False, cache=cache, progress=report
        )
    return LoadedCorpus(corpus)
