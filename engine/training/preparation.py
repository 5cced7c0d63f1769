"""All that is done once for a corpus, before any fold: cutting, and filling the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from engine.analysis.speech import Speech, drop_decoded
from engine.compute.device import Device
from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.core.progress import Progress, part_of
from engine.corpus.recording import Corpus, Recording
from engine.frontend.settings import FrontEnd
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.controls.silence import Silence
from engine.systems.controls.text import TextControl
from engine.systems.protocol import System, Workspace
from engine.training.feasibility import Feasibility, require_a_system
from engine.training.partitions import Partition, for_deployment, partitions
from engine.training.recipe import Recipe

SILENCE, TEXT = "silence", "text control"
"""The controls, under names that no recipe may give a system."""
_SHORTEST_CUT = 1.5
_LONG_SECONDS = 600
_LEAST_SPOKEN = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared:
    whole: Mapping[Recording, Speech]
    short: Mapping[Recording, Sequence[Speech]]
    """A cut of each recording that is long enough, from which calibration learns about duration."""
    cuts: Mapping[float, Mapping[Recording, Sequence[Speech]]]
    """The fixed-length cuts to test, by their length."""
    systems: dict[str, System]
    """Those that can run, and the controls."""
    left_out: dict[str, str]
    notes: list[str]


def prepare(
    corpus: Corpus,
    recipe: Recipe,
    seed: int,
    runtime: Runtime,
    progress: Progress,
    *,
    testing: bool,
) -> list[tuple[Prepared, list[Partition]]]:
    """For each run that is to be tested, or else for the one model to deploy.

    Each step costs more than the one before, and every run takes a step before any takes the next,
    so a setting that cannot work is refused as early as it can be known.
    """
    feasibility = Feasibility(corpus, seed, runtime, testing=testing, deploying=not testing)
    feasibility.check(recipe)
    runs = feasibility.runs(recipe)
    steps = [part_of(progress, step, 2 * len(runs)) for step in range(2 * len(runs))]
    folds = [
        partitions(corpus, run.protocol, seed)
        if testing
        else [for_deployment(corpus, run.protocol)]
        for run in runs
    ]
    extracted = [
        _extract(feasibility.speech, run, folds[k], runtime, steps[k]) for k, run in enumerate(runs)
    ]
    left_out = feasibility.check(recipe, measured=True)
    return [
        (_fill(extracted[k], run, left_out[k], runtime, steps[len(runs) + k]), folds[k])
        for k, run in enumerate(runs)
    ]


def _extract(
    speech: Mapping[Recording, Speech],
    recipe: Recipe,
    folds: Sequence[Partition],
    runtime: Runtime,
    progress: Progress,
) -> Prepared:
    """Cut the recordings, and run the front ends."""
    whole = {r: speech[r] for partition in folds for r in partition.recordings}
    tested = [r for partition in folds for r in partition.test]
    systems = dict(recipe.systems)
    if tested and recipe.protocol.control:
        systems[SILENCE] = Silence(recipe.front_end)
        if text_control := TextControl.of(list(whole)):
            systems[TEXT] = text_control
    prepared = Prepared(
        whole=whole,
        short={r: short_cut(one) for r, one in whole.items()},
        cuts={n: {r: fixed_cuts(whole[r], n) for r in tested} for n in recipe.protocol.cuts},
        systems=systems,
        left_out={},
        notes=[],
    )
    _analyse(_families(prepared), list(systems.values()), runtime, progress)
    return prepared


def _fill(
    prepared: Prepared,
    recipe: Recipe,
    unfit: Mapping[str, str],
    runtime: Runtime,
    progress: Progress,
) -> Prepared:
    """Recognise, align and encode for the systems that fit. This is the slow part."""
    speech, work = list(chain.from_iterable(_families(prepared))), Workspace(runtime.device)
    systems = {name: system for name, system in prepared.systems.items() if name not in unfit}
    left_out = dict(unfit)
    notes: list[str] = []
    for index, (name, system) in enumerate(systems.items()):
        try:
            notes += system.prepare(speech, work, part_of(progress, index, len(systems)))
        except IsoglossError as error:
            if name not in recipe.optional:
                raise IsoglossError(f"{name}: {error}") from error
            left_out[name] = str(error)
    require_a_system(recipe, left_out)
    return replace(
        prepared,
        short={r: spoken(own) for r, own in prepared.short.items()},
        cuts={n: {r: spoken(own) for r, own in each.items()} for n, each in prepared.cuts.items()},
        systems={name: system for name, system in systems.items() if name not in left_out},
        left_out=left_out,
        notes=list(dict.fromkeys(notes)),
    )


def _families(prepared: Prepared) -> list[list[Speech]]:
    """Each recording with its cuts. Stretches of one file come together, to share its decoding."""
    whole, short, cuts = prepared.whole, prepared.short, prepared.cuts.values()
    return [
        [whole[r], *short[r], *chain.from_iterable(own.get(r, ()) for own in cuts)]
        for r in sorted(whole, key=lambda r: (r.path, r.start or 0))
    ]


def fixed_cuts(speech: Speech, seconds: float) -> list[Speech]:
    """As many as fit end to end, in the middle of the recording."""
    count = int(speech.seconds / seconds + 1e-3)
    first = max(0.0, round((speech.seconds - count * seconds) / 2, 2))
    return [speech.cut(first + k * seconds, first + (k + 1) * seconds) for k in range(count)]


def short_cut(speech: Speech) -> list[Speech]:
    """Up to half of it. The audio alone decides which part, so every seed finds it cached."""
    if speech.seconds < 2 * _SHORTEST_CUT:
        return []
    rng = np.random.default_rng(int(speech.digest, 16))
    length = _SHORTEST_CUT * (speech.seconds / 2 / _SHORTEST_CUT) ** rng.random()
    start = (speech.seconds - length) * rng.random()
    return [speech.cut(round(start, 2), round(start + length, 2), linked=True)]


def spoken(cuts: Sequence[Speech]) -> list[Speech]:
    return [cut for cut in cuts if cut.spoken_seconds >= _LEAST_SPOKEN]


def _analyse(
    families: Sequence[Sequence[Speech]],
    systems: Sequence[System],
    runtime: Runtime,
    progress: Progress,
) -> None:
    """Run every front end while a recording is decoded."""
    front_ends = {system.front_end for system in systems if isinstance(system, AcousticSystem)}
    controls = [system for system in systems if isinstance(system, Silence)]
    # Long recordings come one at a time, each shared among the cores in pieces, to spare memory.
    device, longest = runtime.device, np.inf if runtime.device.cluster else _LONG_SECONDS
    short = [family for family in families if family[0].seconds <= longest]
    long = [family for family in families if family[0].seconds > longest]
    batches = [short, *([family] for family in long)]
    work = chain.from_iterable(
        device.spread(_analyse_family, batch, front_ends, controls) for batch in batches
    )
    for done, _ in enumerate(work, 1):
        progress("Extracting features", done / len(families))


def _analyse_family(
    family: Sequence[Speech], device: Device, front_ends: set[FrontEnd], controls: Sequence[Silence]
) -> None:
    for speech in family:
        _ = speech.spoken_seconds
        for front_end in front_ends:
            speech.features(front_end, device)
        for control in controls:
            control.profile(speech)
    drop_decoded()
