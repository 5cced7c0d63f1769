"""Accuracy of recipes on corpora, as a mean over seeds, in a Markdown table."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

from app.platform.settings import Settings
from engine.corpus.check import load_corpus
from engine.experiments.experiment import evaluate
from engine.experiments.results import Results
from engine.training.recipe import load_recipe


def figures(results: Results) -> Iterator[tuple[str, float]]:
    for system, performance in results.systems_and_controls.items():
        yield system, performance.accuracy
    if (uar := results.best_system.uar) is not None:
        yield "unweighted average recall", uar
    for name, condition in results.conditions.items():
        sides = {"matched": condition.systems, "trained on clear": condition.trained_on_clear}
        for side, systems in sides.items():
            if results.best in systems and (uar := systems[results.best].uar) is not None:
                yield f"unweighted average recall, {name}, {side}", uar
    cuts = {f"{seconds} s": systems[results.best] for seconds, systems in results.cuts.items()}
    for length, best in {"whole": results.best_system, **cuts}.items():
        confidence = sum(part.recordings * part.confidence for part in best.calibration)
        yield f"accuracy, {length}", best.accuracy
        yield f"confidence, {length}", confidence / best.recordings
    if familiarity := results.familiarity:
        yield "flagged", familiarity.flagged / familiarity.recordings
        if familiarity.auc is not None:
            yield "area under the ROC", familiarity.auc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--recipes", nargs="+", default=["classic", "auto"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--without-text", action="store_true", help="Withhold the transcripts.")
    options = parser.parse_args()

    runtime = Settings().runtime()
    found: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    for manifest in options.manifests:
        corpus = load_corpus(manifest)
        if options.without_text:
            unread = (replace(r, transcript=None) for r in corpus.recordings)
            corpus = replace(corpus, recordings=tuple(unread))
        for name in options.recipes:
            for seed in options.seeds:
                results, _ = evaluate(corpus, load_recipe(name), seed=seed, runtime=runtime)
                for row, share in figures(results):
                    found[f"{name}: {row}"][manifest].append(100 * share)

    print("| System |", " | ".join(manifest.stem for manifest in options.manifests), "|")
    print("|---" * (1 + len(options.manifests)) + "|")
    for system, each in found.items():
        cells = [f"{mean(each[m]):.1f}" if each[m] else "" for m in options.manifests]
        print(f"| {system} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
