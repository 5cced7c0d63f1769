"""Times `compare` and `corpus check` in this checkout and in a git revision, in one run.

    python -m benchmarks.against_release 860d8ca
    python -m benchmarks.against_release 860d8ca --only check --corpus languages.csv

Times are CPU seconds of whole commands, start-up included, and each is the least of `--repeats`.
"Decoding alone" is a process that only decodes the same files, one after another, with the
checkout's decoder. The exit status is 1 if a target is missed.
"""

import argparse
import csv
import sys
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile

from benchmarks.inputs import write_corpus, write_csv, write_tables
from benchmarks.revisions import CHECKOUT, Revision, measure, unpacked
from engine.formats.audio.decoding import decode, resample
from engine.frontend.activity import speech_seconds

LABELS, JUDGEMENTS = 30, 10_000
LEAST_COMPARE_GAIN, MOST_OVER_DECODING, LEAST_SECOND_GAIN = 4, 1.5, 10
RATE = 16_000

DECODE_ALONE = """
import csv, pathlib, sys
from engine.formats.audio.decoding import decode
manifest = pathlib.Path(sys.argv[1])
for row in csv.DictReader(manifest.open(encoding="utf-8")):
    decode(manifest.parent / row["path"])
"""


def time_compare(release: Revision, folder: Path, repeats: int) -> bool:
    def seconds(revision: Revision, tables: tuple[Path, Path]) -> float:
        with TemporaryDirectory(dir=folder) as out:
            return revision.run("compare", *tables, "--out", out, data_dir=folder).cpu_seconds

    warm_up = write_tables(folder / "warm-up", 100, labels=2)
    for revision in (release, CHECKOUT):
        seconds(revision, warm_up)
    print_heading("Judgements", release.name, "Checkout", "Times as fast")
    times = []
    for count in (JUDGEMENTS, 10 * JUDGEMENTS):
        tables = write_tables(folder / str(count), count, labels=LABELS)
        old, new = least(repeats, lambda t=tables: (seconds(release, t), seconds(CHECKOUT, t)))
        print_row(f"{count:,}", f"{old:.1f}", f"{new:.2f}", f"{old / new:.1f}")
        times.append((old, new))
    (old, new), (_, larger) = times
    return old / new >= LEAST_COMPARE_GAIN and larger <= 10 * new


def time_check(
    release: Revision, folder: Path, repeats: int, corpora: Iterator[tuple[str, Path]]
) -> bool:
    def seconds(manifest: Path) -> tuple[float, ...]:
        with TemporaryDirectory(dir=folder) as data:
            environment = CHECKOUT.environment(Path(data))
            alone = measure([sys.executable, "-P", "-c", DECODE_ALONE, str(manifest)], environment)
            checks = [
                revision.run("corpus", "check", manifest, data_dir=Path(data))
                for revision in (release, CHECKOUT, CHECKOUT)
            ]
        return (*(cost.cpu_seconds for cost in (alone, *checks)), checks[1].wall_seconds)

    seconds(write_corpus(folder / "warm-up", 12, labels=2))
    speech_seconds(decode(folder / "warm-up/0.wav"))  # Compiles it, which that check may not do.
    print_heading(
        *(
            "Corpus",
            "Decoding alone",
            release.name,
            "First check",
            "Times decoding",
            "Its wall time",
        ),
        *("Second check", "Times as fast as the first"),
    )
    met = True
    for name, manifest in corpora:
        alone, old, first, second, wall = least(
            repeats, lambda manifest=manifest: seconds(manifest)
        )
        over, gain = first / alone, first / second
        figures = f"{first:.1f}", f"{over:.2f}", f"{wall:.1f}", f"{second:.2f}", f"{gain:.0f}"
        print_row(name, f"{alone:.1f}", f"{old:.1f}", *figures)
        met &= over <= MOST_OVER_DECODING and gain >= LEAST_SECOND_GAIN
    return met


def corpora(folder: Path, options: argparse.Namespace) -> Iterator[tuple[str, Path]]:
    if options.corpus:
        yield f"{options.corpus.name} as it is", options.corpus.absolute()
    for suffix in options.formats:
        with TemporaryDirectory(dir=folder) as scratch:
            if options.corpus:
                manifest = write_copies(options.corpus, Path(scratch), options.rows, suffix)
            else:
                manifest = write_corpus(Path(scratch), options.rows, suffix=suffix)
            yield f"{options.rows:,} {suffix.upper()} files", manifest


def write_copies(manifest: Path, folder: Path, count: int, suffix: str) -> Path:
    """A corpus's recordings in another format. Each repeat is quieter, so that all differ."""
    with manifest.open(encoding="utf-8") as file:
        sources = list(csv.DictReader(file))
    rows = []
    for index, source in zip(range(count), cycle(sources)):
        audio = resample(decode(manifest.parent / source["path"]), RATE)
        gain = 0.9 ** (1 + index // len(sources))
        soundfile.write(folder / f"{index}.{suffix}", gain * audio.samples, RATE)
        rows.append([f"{index}.{suffix}", f"speaker-{index}", f"label-{index % 4}"])
    return write_csv(folder / "manifest.csv", ["path", "speaker", "label"], rows)


def least(repeats: int, run: Callable[..., tuple[float, ...]]) -> list[float]:
    """Each repeat times every side in turn, so that a busy spell slows them all."""
    return list(map(min, zip(*(run() for _ in range(repeats)), strict=True)))


def print_heading(*headings: str) -> None:
    print()
    print_row(*headings)
    print("|" + "---|" * len(headings))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("revision")
    parser.add_argument("--only", choices=["compare", "check"])
    parser.add_argument("--corpus", type=Path, help="a CSV manifest, in place of synthetic speech")
    parser.add_argument("--formats", nargs="*", default=["wav", "flac", "mp3"])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=2)
    options, met = parser.parse_args(), True
    with unpacked(options.revision) as release, TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.only != "check":
            met &= time_compare(release, folder, options.repeats)
        if options.only != "compare":
            met &= time_check(release, folder, options.repeats, corpora(folder, options))
    sys.exit(0 if met else "A target is missed.")


if __name__ == "__main__":
    main()
