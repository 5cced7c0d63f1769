"""Time and peak memory of `isogloss train` as a corpus grows, and a projection to 1,210 hours.

    python benchmarks/scale.py --hours 3 30 --all-frames

The corpus is excerpts of half an hour of synthetic speech. It is written to a temporary folder,
with its cache and overflow, which together need about 0.3 GB an hour.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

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


def write_corpus(folder, source, hours, seconds, labels):
    rng, rows = np.random.default_rng(0), ["path,speaker,label"]
    for index in range(round(hours * 3600 / seconds)):
        places = rng.integers(len(source)) + np.arange(seconds * RATE)
        excerpt = source.take(places, mode="wrap") * rng.uniform(0.5, 1)
        soundfile.write(folder / f"{index}.wav", excerpt, RATE)
        rows.append(f"{index}.wav,speaker-{index},label-{index % labels}")
    (folder / "manifest.csv").write_text("\n".join(rows))


def train(folder):
    """Wall seconds, CPU seconds and peak gigabytes, starting with an empty cache."""
    command = [Path(sys.executable).with_name("isogloss"), "train", "manifest.csv"]
    command += ["--recipe", "recipe.toml", "--out", "model"]
    environment = os.environ | {"ISOGLOSS_DATA_DIR": str(folder / "data")}
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("Training failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return (
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * unit / 1e9,
    )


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
            write_corpus(Path(name), source.samples, hours, options.seconds, options.labels)
            (Path(name) / "recipe.toml").write_text(recipe)
            runs.append(train(Path(name)))
        print("{:8g} {:8.0f} {:8.0f} {:8.2f}".format(hours, *runs[-1]), flush=True)
    if len(runs) > 1:
        slope, start = np.polyfit(options.hours, np.array(runs)[:, :2], 1)
        wall, cpu = (start + slope * THESIS_HOURS) / 3600
        print(f"Projected for {THESIS_HOURS:,} hours: {wall:.1f} hours, {cpu:.1f} of CPU time.")


if __name__ == "__main__":
    main()
