"""Putting results.json together, and writing it with scores.csv."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from engine.core.errors import IsoglossError
from engine.core.files import replacing
from engine.corpus.recording import Corpus
from engine.experiments.outcome import Outcome
from engine.experiments.publishing import published
from engine.experiments.speaker_map import speaker_map
from engine.formats.tables.writing import write_csv
from engine.scoring.defined import COUNTS
from engine.training.model import Model
from engine.training.partitions import Partition
from engine.training.preparation import SILENCE, TEXT
from engine.training.recipe import Recipe
from engine.training.trainer import versions

RESULTS, SCORES = "results.json", "scores.csv"


def describe(
    corpus: Corpus, model: Model, whole: Outcome, cuts: Mapping[float, Outcome], seed: int
) -> dict[str, Any]:
    """All but the protocol. Of several folds' models, any one will do."""
    systems = whole.summaries(seed)
    silence, text = systems.pop(SILENCE, None), systems.pop(TEXT, None)
    if model.best not in systems:
        raise IsoglossError(f"{model.best} could score none of the test recordings.")
    traits, groups = model.about["traits"], model.back_end.groups
    for name, summary in systems.items():
        members = groups.get(name, (name,))
        summary |= {t: any(traits[m][t] for m in members) for t in ("pretrained", "text")}
        if name in groups:
            summary["members"] = list(members)
    mute = dict.fromkeys(traits.keys() - systems.keys(), "It could score no test recording.")
    return {
        "labels": list(whole.labels),
        "best": model.best,
        "systems": systems,
        "control": silence,
        "text_control": text,
        "fusion_gain": {
            name: _gain(whole, systems, name, seed) for name in systems if name in groups
        },
        "cuts": {
            f"{seconds:g}": _without_controls(outcome.summaries(seed))
            for seconds, outcome in cuts.items()
            if outcome.scores.keys() - {SILENCE, TEXT}
        },
        "sweep": None,
        "explanations": {},
        "map": speaker_map(whole.recordings, _without_controls(whole.scores), model.best),
        "left_out": {**model.about["left_out"], **dict(sorted(mute.items()))},
        "notes": [*corpus.notes, *_notes(systems, cuts)],
        "recipe": model.about["recipe"],
        "seed": seed,
        "versions": versions(),
        "corpus": {
            "digest": corpus.digest,
            "recordings": len(corpus.recordings),
            "speakers": len({r.speaker for r in corpus.recordings}),
            "seconds": round(sum(r.seconds for r in corpus.recordings), 3),
            "synthetic": corpus.synthetic or model.synthetic,
        },
    }


def describe_protocol(recipe: Recipe, partitions: Sequence[Partition]) -> dict[str, Any]:
    first, settings = partitions[0], recipe.protocol
    split = first.test[0].split is not None
    halves = settings.on_halves(first)
    inner = None if halves or first.has_dev else min(map(settings.inner_count, partitions))
    sentences = [
        "Systems were trained on the manifest's train split and tested on its test split."
        if split
        else f"Speakers were cross-validated in {len(partitions)} folds, balanced for label "
        "and sex, with no speaker on both sides."
    ]
    if halves:
        source = (
            "each half of the test speakers and applied to the other half, as in the thesis. "
            "This uses the test set's labels, so the figures may flatter a deployed model"
        )
    else:
        source = f"{inner} inner folds of the training speakers" if inner else "the dev split"
    sentences.append(f"Calibration and any fusion were fitted on {source}.")
    for side, material in (("Training", settings.train), ("Testing", settings.test)):
        if material:
            chosen = " and ".join(
                f"{column} is {' or '.join(map(str, v)) if isinstance(v, tuple) else v}"
                for column, v in material.items()
            )
            sentences.append(f"{side} used only the recordings whose {chosen}.")
    return {
        "name": "test-halves" if halves else "split" if split else "cross-validation",
        "folds": len(partitions),
        "inner_folds": inner,
        "fusion": recipe.scores.fusion,
        "description": " ".join(sentences),
    }


def write(results: dict[str, Any], whole: Outcome, out: Path) -> dict[str, Any]:
    """results.json comes last, so a folder that has it is complete. Returns it as it is read."""
    text = json.dumps(published(results), indent=1, ensure_ascii=False, allow_nan=False)
    with replacing(out / SCORES) as partial:
        write_csv(partial, *whole.table(list(results["systems"])))
    with replacing(out / RESULTS) as partial:
        partial.write_text(text + "\n", "utf-8")
    return read(out)


def read(out: Path) -> dict[str, Any]:
    results: dict[str, Any] = json.loads((out / RESULTS).read_text("utf-8"))
    return results


def sweep_table(swept: Sequence[dict[str, Any]], runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """From each run's swept values and its results."""
    measures = ("accuracy", "uar", "eer", "cllr", "intervals", *COUNTS)
    settings = list(dict.fromkeys(key for values in swept for key in values))
    return {
        "settings": settings,
        "runs": [
            {
                "values": {key: values.get(key) for key in settings},
                "best": results["best"],
                "systems": {
                    name: {measure: summary[measure] for measure in measures}
                    for name, summary in results["systems"].items()
                },
            }
            for values, results in zip(swept, runs, strict=True)
        ],
    }


def _without_controls(systems: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in systems.items() if name not in (SILENCE, TEXT)}


def _gain(whole: Outcome, systems: Mapping[str, Any], name: str, seed: int) -> dict[str, Any]:
    """Over the member that did best on the test speech, which flatters the member."""
    members = [member for member in systems[name]["members"] if member in systems]
    member = max(members, key=lambda member: systems[member]["correct"])
    counts = {count: systems[member][count] for count in COUNTS}
    return {"member": member, **counts, **whole.difference(name, member, seed)}


def _notes(systems: Mapping[str, Any], cuts: Mapping[float, Outcome]) -> list[str]:
    return [
        f"{name} could not score {summary['unscored']} of the test recordings, and its figures "
        f"are for the other {summary['recordings']}."
        for name, summary in systems.items()
        if summary["unscored"]
    ] + [
        f"No test recording is long enough for a cut of {seconds:g} s."
        for seconds, outcome in cuts.items()
        if not outcome.recordings
    ]
