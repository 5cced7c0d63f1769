"""Counts what `isogloss evaluate` asks of a GPU, here and at an earlier revision. It needs no card.

    python -m benchmarks.gpu_calls --against 860d8ca

Both run on the tests' stand-in for CuPy, which counts the calls (tests/standin/calls.py). The
counts are of the whole command, with its self-test, from an empty cache.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import write_corpus
from benchmarks.revisions import CHECKOUT, Revision, unpacked

KINDS = ["launches", "transfers", "syncs", "plans", "handles"]
# The stand-in is slow, so there are few frames and components. Neither changes a batch's calls.
COMMON = """
front_end.window_ms = 40
front_end.hop_ms = 40
background.components = 32
protocol = { folds = 2, inner_folds = 2 }
"""
RECIPES = {
    "`gmm-ubm`": 'systems = ["gmm-ubm"]',
    "`gmm-ubm`, with LP cepstra": 'systems = ["gmm-ubm"]\nfront_end.analysis = "lp"',
    "Five systems, with session compensation": """
        systems = ["gmm-ubm", "gmm-svm", "gmm-bigram", "gmm-fisher", "ivector"]
        gmm-ubm.compensation.domain = "model"
        gmm-svm.compensation.domain = "feature"
    """,
}
ON_THE_STAND_IN = """
import json, sys
checkout, report = sys.argv.pop(1), sys.argv.pop(1)
sys.path.insert(0, checkout)
from tests.standin import calls, cupy
del sys.path[0]
sys.modules["cupy"] = cupy
cupy.cuda.runtime.memGetInfo = lambda: (80 << 30, 80 << 30)
from app.cli import main
with calls.counted() as made:
    try:
        main()
    except SystemExit as end:
        assert not end.code
open(report, "w").write(json.dumps(made))
"""


def count(revision: Revision, manifest: Path, recipe: str) -> dict[str, int]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "recipe.toml").write_text(COMMON + recipe)
        script = [sys.executable, "-P", "-c", ON_THE_STAND_IN, CHECKOUT.root, "calls.json"]
        command = [*script, "evaluate", manifest, "--recipe", "recipe.toml", "--out", "results"]
        environment = revision.environment(folder / "data") | {"ISOGLOSS_DEVICE": "cuda"}
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{revision.name} failed:\n{done.stderr[-2000:]}")
        return json.loads((folder / "calls.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", default="860d8ca", help="a git revision")
    parser.add_argument("--recordings", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    print("| Recipe |", " | ".join(map(str.capitalize, KINDS)), "|")
    print("|---" * (len(KINDS) + 1) + "|")
    with TemporaryDirectory() as folder, unpacked(options.against) as earlier:
        manifest = write_corpus(Path(folder), options.recordings, seconds=options.seconds)
        for name, recipe in RECIPES.items():
            ours, theirs = (count(revision, manifest, recipe) for revision in (CHECKOUT, earlier))
            cells = [f"{ours[kind]:,} ({theirs[kind] / ours[kind]:.0f} × fewer)" for kind in KINDS]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
