"""Turn a scored test set into an experiment's results."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.fingerprints import as_hex, fingerprints
from engine.corpus.recording import Corpus
from engine.corpus.row_filter import described
from engine.experiments.results import Evaluation, ProtocolFacts, Results, Sweep
from engine.experiments.speaker_map import speaker_map
from engine.experiments.tested import ScoredTestSet
from engine.scoring.performance import Counts, Headline, Performance
from engine.training.model import Model
from engine.training.partitions import Partition
from engine.training.preparation import SILENCE, TEXT
from engine.training.recipe import Recipe
from engine.training.trainer import versions

_T = TypeVar("_T")


def measure(
    corpus: Corpus,
    model: Model,
    whole: ScoredTestSet,
    cuts: Mapping[float, ScoredTestSet],
    *,
    seed: int,
    protocol: ProtocolFacts,
    notes: Sequence[str],
    profiles: Array | None,
    explanations: Mapping[str, Any] | None = None,
) -> Evaluation:
    """`model` gives the recipe and the systems' traits, so any fold's model will do.

    `profiles` has a row for each of `whole`'s recordings. Without it there is no map.
    """
    performances = whole.performances(seed)
    systems = _without_controls(performances)
    if model.best not in systems:
        raise IsoglossError(f"{model.best} could score none of the test recordings.")
    fusions = model.back_end.groups
    left_out = dict(model.about["left_out"])
    for name in sorted(model.about["traits"].keys() - systems.keys()):
        left_out[name] = "It could score no test recording."
    contents = {
        "labels": whole.labels,
        "best": model.best,
        "systems": {name: dict(systems[name]) | system_traits(model, name) for name in systems},
        "control": performances.get(SILENCE),
        "text_control": performances.get(TEXT),
        "fusion_gain": {
            name: _fusion_gain(whole, systems, name, fusions[name], seed)
            for name in systems
            if name in fusions
        },
        "cuts": {
            f"{seconds:g}": _without_controls(tested.performances(seed))
            for seconds, tested in cuts.items()
            if _without_controls(tested.scores)
        },
        "explanations": explanations or {},
        "map": None
        if profiles is None
        else speaker_map(whole.recordings, whole.scores[model.best], profiles, model.best),
        "left_out": left_out,
        "notes": [*corpus.notes, *_notes(systems, cuts), *notes],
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
        "protocol": protocol,
        "audio_hashes": _audio_hashes(corpus, whole),
    }
    return Evaluation(Results.model_validate(contents), whole.table(list(systems)))


def describe_protocol(recipe: Recipe, partitions: Sequence[Partition]) -> ProtocolFacts:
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
            sentences.append(f"{side} used only the recordings whose {described(material)}.")
    return ProtocolFacts(
        name="test-halves" if halves else "split" if split else "cross-validation",
        folds=len(partitions),
        inner_folds=inner,
        fusion=recipe.scores.fusion,
        description=" ".join(sentences),
    )


def tabulate_sweep(recipes: Sequence[Recipe], results: Sequence[Results]) -> Sweep:
    settings = list(dict.fromkeys(key for recipe in recipes for key in recipe.swept))
    runs = [
        {
            "values": {key: recipe.swept.get(key) for key in settings},
            "best": run.best,
            "systems": {name: Headline(**dict(system)) for name, system in run.systems.items()},
        }
        for recipe, run in zip(recipes, results, strict=True)
    ]
    return Sweep.model_validate({"settings": settings, "runs": runs})


def _without_controls(systems: Mapping[str, _T]) -> dict[str, _T]:
    return {name: value for name, value in systems.items() if name not in (SILENCE, TEXT)}


def system_traits(model: Model, system: str) -> dict[str, Any]:
    """A fusion has each trait that any of its members has."""
    members = model.back_end.groups.get(system, ())
    traits = [model.about["traits"][name] for name in members or [system]]
    names = ("pretrained", "text", "custom")
    return {name: any(t.get(name) for t in traits) for name in names} | {"members": members}


def _audio_hashes(corpus: Corpus, tested: ScoredTestSet) -> dict[str, list[str]]:
    """Of every recording of each test speaker, including any that the protocol did not test."""
    hashes: dict[str, list[str]] = {
        name: [] for name in sorted({r.speaker for r in tested.recordings})
    }
    for recording in corpus.recordings:
        if recording.speaker in hashes:
            hashes[recording.speaker] += as_hex(fingerprints([recording.digest]))
    return hashes


def _fusion_gain(
    whole: ScoredTestSet,
    systems: Mapping[str, Performance],
    fusion: str,
    members: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """The gain over the member that did best on the test speech, which flatters that member."""
    member = max((name for name in members if name in systems), key=lambda m: systems[m].correct)
    counts = systems[member].model_dump(include=set(Counts.model_fields))
    return {"member": member, **counts, **whole.difference(fusion, member, seed)}


def _notes(systems: Mapping[str, Performance], cuts: Mapping[float, ScoredTestSet]) -> list[str]:
    return [
        f"{name} could not score {system.unscored} of the test recordings, and its figures "
        f"are for the other {system.recordings}."
        for name, system in systems.items()
        if system.unscored
    ] + [
        f"No test recording is long enough for a cut of {seconds:g} s."
        for seconds, tested in cuts.items()
        if not tested.recordings
    ]
