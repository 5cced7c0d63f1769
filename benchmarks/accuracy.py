"""Accuracy of recipes on corpora, as a mean over seeds, in a Markdown table."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean

from app.platform.settings import Settings
from engine.corpus.check import load_corpus
from engine.experiments.experiment import evaluate
from engine.training.recipe import load_recipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--recipes", nargs="+", default=["classic", "auto"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()

    runtime = Settings().runtime()
    found: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    for manifest in options.manifests:
        corpus = load_corpus(manifest)
        for name in options.recipes:
            for seed in options.seeds:
                results, _ = evaluate(corpus, load_recipe(name), seed=seed, runtime=runtime)
                for system, performance in results.systems_and_controls.items():
                    found[f"{name}: {system}"][manifest].append(100 * performance.accuracy)

    print("| System |", " | ".join(manifest.stem for manifest in options.manifests), "|")
    print("|---" * (1 + len(options.manifests)) + "|")
    for system, each in found.items():
        cells = [f"{mean(each[m]):.1f}" if each[m] else "" for m in options.manifests]
        print(f"| {system} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
