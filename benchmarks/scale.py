"""Time and peak memory of `isogloss train` as a corpus grows, and a projection to 1,210 hours.

    python -m benchmarks.scale --hours 3 30 --all-frames

The corpus is excerpts of half an hour of synthetic speech. It is written to a temporary folder,
with its cache and overflow, which together need about 0.3 GB an hour.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.inputs import write_corpus
from benchmarks.revisions import CHECKOUT
from engine.benchmark.workload import RATE, speech
from engine.frontend.features import extract
from engine.frontend.settings import FrontEnd

THESIS_HOURS = 1210
ITERATIONS = 6
RECIPE = """
systems = {systems}
[background]
components = 2048
iterations = {iterations}
sample = {sample}
"""


def train(manifest, recipe):
    """Wall seconds, CPU seconds and peak gigabytes, starting with an empty cache."""
    folder = manifest.parent
    (folder / "recipe.toml").write_text(recipe)
    command = "train", manifest, "--recipe", "recipe.toml", "--out", "model"
    cost = CHECKOUT.run(*command, data_dir=folder / "data", cwd=folder)
    return cost.wall_seconds, cost.cpu_seconds, cost.peak_bytes / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=float, nargs="+", default=[3, 30])
    parser.add_argument("--seconds", type=int, default=30, help="the length of each recording")
    parser.add_argument("--labels", type=int, default=12)
    parser.add_argument("--systems", nargs="+", default=["gmm-ubm"])
    parser.add_argument("--all-frames", action="store_true", help="EM sees more than a sample")
    options = parser.parse_args()

    source = speech(1800)
    share = len(extract(source, FrontEnd()).frames) / (100 * source.seconds)
    sample = 10**9 if options.all_frames else 300
    recipe = RECIPE.format(systems=options.systems, iterations=ITERATIONS, sample=sample)
    print(f"{share:.0%} of frames are speech. The recipe:{recipe}")
    print("   Hours   Wall s    CPU s  Peak GB")
    runs = []
    for hours in options.hours:
        with TemporaryDirectory() as name:
            count = round(hours * 3600 / options.seconds)
            manifest = write_corpus(
                Path(name), count, seconds=options.seconds, labels=options.labels, rate=RATE
            )
            runs.append(train(manifest, recipe))
        print("{:8g} {:8.0f} {:8.0f} {:8.2f}".format(hours, *runs[-1]), flush=True)
    if len(runs) > 1:
        slope, start = np.polyfit(options.hours, np.array(runs)[:, :2], 1)
        wall, cpu = (start + slope * THESIS_HOURS) / 3600
        print(f"Projected for {THESIS_HOURS:,} hours: {wall:.1f} hours, {cpu:.1f} of CPU time.")


if __name__ == "__main__":
    main()
