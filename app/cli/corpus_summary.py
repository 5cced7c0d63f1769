"""What `isogloss corpus` prints about a corpus that it has checked."""

from collections.abc import Iterable
from statistics import median
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from engine.corpus.check import CorpusCheck

_MOST_LISTED = 40
_EXTREMES = 5


def list_counts(report: "CorpusCheck") -> None:
    counts = report.to_json()
    if not counts["recordings"]:
        return
    kind = "synthetic speech" if counts["synthetic"] else "audio"
    typer.echo(
        f"Recordings: {counts['recordings']:,}, with {counts['seconds'] / 60:,.1f} minutes of "
        f"{kind}\nSpeakers: {counts['speakers']:,}\nRecordings of each label:"
    )
    for label, count in counts["labels"].items():
        typer.echo(f"{count:>8,}  {label}")
    _list_speakers(report.speaker_seconds)


def list_findings(report: "CorpusCheck") -> None:
    for note in report.notes:
        typer.echo(f"Note: {note}")
    typer.echo(f"Problems: {len(report.problems) or 'none'}")
    for problem in report.problems:
        typer.echo(f"  {problem}")


def _list_speakers(seconds: dict[str, float]) -> None:
    """If there are many speakers, name only those with the least and the most audio."""

    def show(speakers: Iterable[str]) -> None:
        for speaker in speakers:
            typer.echo(f"{seconds[speaker] / 60:>8,.2f}  {speaker}")

    typer.echo("Minutes of each speaker:")
    if len(seconds) <= _MOST_LISTED:
        show(seconds)
        return
    ranked = sorted(seconds, key=seconds.__getitem__)
    show(ranked[:_EXTREMES])
    typer.echo(
        f"{median(seconds.values()) / 60:>8,.2f}  (the median; --json lists the other "
        f"{len(ranked) - 2 * _EXTREMES:,} speakers)"
    )
    show(ranked[-_EXTREMES:])
