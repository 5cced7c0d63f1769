"""What is done once for a corpus, before any fold: cutting it, and computing systems' inputs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from engine.analysis.bandwidth import WIDE_BANDS_HZ, Bandwidth, shared_band
from engine.analysis.features import SpokenSeconds, spoken_seconds
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.runtime import Runtime
from engine.core.errors import DeviceError, IsoglossError
from engine.core.progress import Progress, part_of
from engine.core.wording import counted, listed
from engine.corpus.recording import Corpus, Recording
from engine.systems.controls import SilenceControl, TextControl
from engine.systems.protocol import System
from engine.training.feasibility import Feasibility, require_a_system
from engine.training.matching import Matching
from engine.training.partitions import Partition
from engine.training.recipe import Recipe

SILENCE, TEXT = "silence", "text control"
"""The controls' names, which no recipe may give to a system."""
_TOO_FEW_TO_FUSE = "Fewer than two of this fusion's systems could run."
_SHORTEST_CUT = 1.5
_MIN_SPOKEN_SECONDS = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared:
    """A corpus that is ready for one run of a recipe."""

    recipe: Recipe
    """The run, with any changes that fit it to the corpus."""
    scheduler: Scheduler
    whole: Mapping[Recording, Speech]
    short: Mapping[Recording, Sequence[Speech]]
    """A cut of each recording that is long enough, from which calibration learns about duration."""
    cuts: Mapping[float, Mapping[Recording, Sequence[Speech]]]
    """The fixed-length cuts to test, by their length."""
    systems: dict[str, System]
    """The systems that can run, and the controls."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The optional systems and the named fusions that cannot run, each with its reason."""
    notes: list[str] = field(default_factory=list)
    widened: Collection[str] = ()
    """The systems that hear the corpus's wide band."""
    narrow: Collection[Recording] = ()
    """The recordings that lack it. Those systems are not fitted on them, so that a missing band
    is never learned as the sign of a label."""

    def all_speech(self) -> list[Speech]:
        """Each recording, then its cuts. Rows of one file are adjacent, to share its decoding."""
        speech = []
        for r in sorted(self.whole, key=lambda r: (r.path, r.start or 0)):
            speech += [self.whole[r], *self.short[r]]
            speech += [cut for cuts in self.cuts.values() for cut in cuts.get(r, ())]
        return speech


def prepare(
    corpus: Corpus,
    recipe: Recipe,
    seed: int,
    runtime: Runtime,
    progress: Progress,
    *,
    testing: bool,
    matching: Matching | None = None,
) -> list[tuple[Prepared, list[Partition]]]:
    """Prepare each run that is to be tested, or else the one model to deploy.

    The steps go from the cheapest to the slowest. All the runs of a sweep finish one step before
    any starts the next, so a setting that cannot work is refused as early as possible.
    """
    scheduler = Scheduler(runtime)
    feasibility = Feasibility(corpus, seed, scheduler, testing, not testing, matching)
    feasibility.check(provisional := feasibility.scaled(recipe))
    runs = feasibility.runs(provisional)
    steps = (part_of(progress, step, 2 * len(runs)) for step in range(2 * len(runs)))
    folds = [feasibility.folds(run.protocol).partitions for run in runs]
    extracted = [
        _extract_features(feasibility, run, run_folds, next(steps))
        for run, run_folds in zip(runs, folds, strict=True)
    ]
    # Scaling starts again from the recipe's own sizes, now that the frames have been counted.
    recipe = feasibility.scaled(recipe, measured=True)
    left_out = feasibility.check(recipe, measured=True)
    prepared = []
    for k, run in enumerate(feasibility.runs(recipe)):
        # The runs of a sweep share only the cache, so that memory does not grow with their number.
        forked = replace(
            extracted[k],
            recipe=run,
            scheduler=scheduler.fork(),
            systems=extracted[k].systems | run.systems,
            left_out=left_out[k],
            notes=list(run.changes),
        )
        analysed = _analyse(forked, next(steps))
        prepared.append(replace(analysed, scheduler=scheduler.fork()) if runs[1:] else analysed)
    return list(zip(prepared, folds, strict=True))


def _extract_features(
    feasibility: Feasibility,
    recipe: Recipe,
    folds: Sequence[Partition],
    progress: Progress,
) -> Prepared:
    """Cut the recordings, add the controls, and compute every system's quick inputs."""
    scheduler, matching = feasibility.scheduler, feasibility.matching
    whole = {r: feasibility.speech[r] for partition in folds for r in partition.recordings}
    tested = [r for partition in folds for r in partition.test]
    systems = dict(recipe.systems)
    if tested and recipe.protocol.control:
        systems[SILENCE] = SilenceControl(recipe.front_end)
        if text_control := TextControl.of(list(whole)):
            systems[TEXT] = text_control
    prepared = Prepared(
        recipe=recipe,
        scheduler=scheduler,
        whole=whole,
        short={
            r: (matching and matching.cuts_of(item)) or short_cut(item) for r, item in whole.items()
        },
        cuts={n: {r: fixed_cuts(whole[r], n) for r in tested} for n in recipe.protocol.cuts},
        systems=systems,
    )
    inputs = [wanted for system in systems.values() for wanted in system.quick_inputs()]
    scheduler.precompute([SpokenSeconds(), *inputs], prepared.all_speech(), progress)
    return prepared


def _analyse(prepared: Prepared, progress: Progress) -> Prepared:
    """Compute the slow inputs of the systems that can run, and leave out any that then cannot."""
    progress("Preparing the systems", 0.0)
    prepared = _widened(prepared)
    recipe, scheduler, speech = prepared.recipe, prepared.scheduler, prepared.all_speech()
    whole = [item for item in speech if item.span is None]
    left_out = dict(prepared.left_out)

    def remaining() -> dict[str, System]:
        return {name: system for name, system in prepared.systems.items() if name not in left_out}

    @contextmanager
    def left_out_on_error(name: str) -> Iterator[None]:
        try:
            yield
        except DeviceError:
            raise
        except IsoglossError as error:
            if name not in recipe.optional:
                raise IsoglossError(f"{name}: {error}") from error
            left_out[name] = str(error)

    inputs = {}
    for name, system in remaining().items():
        with left_out_on_error(name):
            inputs[name] = system.slow_inputs(whole, scheduler)
    try:
        scheduler.precompute(list(chain(*inputs.values())), speech, progress)
    except IsoglossError:  # Go on a system at a time, to find whose input fails.
        for name, wanted in inputs.items():
            with left_out_on_error(name):
                scheduler.precompute(wanted, speech, progress)
    notes = list(prepared.notes)
    for name, system in remaining().items():
        with left_out_on_error(name):
            notes += system.check(whole, scheduler)
    require_a_system(recipe, left_out)
    made = recipe.fusions_of(remaining())
    left_out |= {name: _TOO_FEW_TO_FUSE for name in recipe.fusions if name not in made}

    def with_speech(cuts: Mapping[Recording, Sequence[Speech]]) -> dict[Recording, list[Speech]]:
        return {r: spoken(items, scheduler) for r, items in cuts.items()}

    return replace(
        prepared,
        short=with_speech(prepared.short),
        cuts={seconds: with_speech(cuts) for seconds, cuts in prepared.cuts.items()},
        systems=remaining(),
        left_out=left_out,
        notes=list(dict.fromkeys(notes)),
    )


def _widened(prepared: Prepared) -> Prepared:
    """Give the band that the recordings share to the systems that gain from it."""
    systems, scheduler = prepared.systems, prepared.scheduler
    names = [
        name
        for name, system in systems.items()
        if name not in prepared.left_out and system.widened(WIDE_BANDS_HZ[0]) is not system
    ]
    # Without the test split, `evaluate` chooses the band that `train` does.
    whole = [item for r, item in prepared.whole.items() if r.split != "test"]
    if not (names and (top := shared_band(whole, scheduler))):
        return prepared
    narrow = {item.recording for item in whole if scheduler.get(Bandwidth(), item) < top}
    note = f"The recordings are wideband, so {listed(names)} heard them up to {top:,.0f} Hz."
    if narrow:
        note += f" No classifier of theirs was trained on {counted(len(narrow), 'narrower one')}."
    systems = systems | {name: systems[name].widened(top) for name in names}
    notes = [*prepared.notes, note]
    return replace(prepared, systems=systems, notes=notes, widened=names, narrow=narrow)


def fixed_cuts(speech: Speech, seconds: float) -> list[Speech]:
    """As many cuts of one length as fit end to end, centred in the recording."""
    count = int(speech.seconds / seconds + 1e-3)
    first = max(0.0, round((speech.seconds - count * seconds) / 2, 2))
    return [speech.cut(first + k * seconds, first + (k + 1) * seconds) for k in range(count)]


def short_cut(speech: Speech) -> list[Speech]:
    """A random cut of up to half the speech.

    It is seeded by the audio's hash, so runs with different seeds share its cached features.
    """
    if speech.seconds < 2 * _SHORTEST_CUT:
        return []
    rng = np.random.default_rng(int(speech.digest, 16))
    length = _SHORTEST_CUT * (speech.seconds / 2 / _SHORTEST_CUT) ** rng.random()
    start = (speech.seconds - length) * rng.random()
    return [speech.cut(round(start, 2), round(start + length, 2), linked=True)]


def spoken(cuts: Sequence[Speech], scheduler: Scheduler) -> list[Speech]:
    """The cuts that hold enough speech to score."""
    lengths = zip(cuts, spoken_seconds(cuts, scheduler), strict=True)
    return [cut for cut, seconds in lengths if seconds >= _MIN_SPOKEN_SECONDS]
