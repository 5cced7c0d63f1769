"""Whether a recipe can run on a corpus, found before the slow analysis, and what would if not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from engine.analysis.speech import Speech
from engine.compute.device import ONE_CORE
from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.corpus.recording import Corpus, Recording
from engine.systems.limits import HasRequirements, Sized
from engine.systems.misfit import Misfit, MisfitError
from engine.systems.protocol import System, Training, Workspace
from engine.training.advice import Key, as_toml, dotted, key_of, mended
from engine.training.partitions import Protocol, for_deployment, inner_folds, partitions
from engine.training.recipe import Recipe, parse_recipe


def check_recipe(corpus: Corpus, recipe: Recipe, *, seed: int) -> None:
    """Raise an `IsoglossError` if `evaluate` or `train` is sure to refuse. This reads no audio."""
    Feasibility(corpus, seed, Runtime(ONE_CORE), testing=True, deploying=True).check(recipe)


@dataclass(frozen=True)
class _Fault:
    key: Key
    misfit: Misfit
    required: bool
    """Whether it stops the run, and not just an optional system."""


@dataclass(eq=False)
class _Findings:
    faults: list[_Fault] = field(default_factory=list)
    left_out: list[dict[str, str]] = field(default_factory=list)
    """For each run, why optional systems cannot take part."""


class Feasibility:
    """For cross-validating (`testing`), for training one model (`deploying`), or for both."""

    def __init__(
        self, corpus: Corpus, seed: int, runtime: Runtime, *, testing: bool, deploying: bool
    ) -> None:
        self.corpus, self.seed, self.testing, self.deploying = corpus, seed, testing, deploying
        self.speech = {r: Speech.of_recording(r, runtime.cache) for r in corpus.recordings}
        self._work = Workspace(runtime.device)

    def runs(self, recipe: Recipe) -> Sequence[Recipe]:
        return recipe.sweep if recipe.sweep and self.testing else (recipe,)

    def check(self, recipe: Recipe, *, measured: bool = False) -> list[dict[str, str]]:
        """For each run, the optional systems to leave out and why. A required one is an error.

        With `measured`, frames of speech are counted. Without, durations set a limit on them.
        """
        found = self._examine(recipe, measured)
        if any(fault.required and fault.misfit.certain for fault in found.faults):
            raise IsoglossError(self._advice(recipe, found.faults, measured))
        for run, reasons in zip(self.runs(recipe), found.left_out, strict=True):
            require_a_system(run, reasons)
        return found.left_out

    def _advice(self, recipe: Recipe, faults: Sequence[_Fault], measured: bool) -> str:
        """One change may call for another, so the new recipe is checked in its turn."""
        source, sentences = recipe.source, dict[Key, list[str]]()
        while faults:
            before, explained = source, set(sentences)
            for fault in _worst(faults):
                source = mended(source, fault.key, fault.misfit)
                if fault.key not in explained:
                    sentence = fault.misfit.fault(dotted(fault.key))
                    sentences.setdefault(fault.key, []).append(sentence)
            assert source != before, "a remedy must change the recipe"
            faults = self._examine(parse_recipe(as_toml(source), recipe.name), measured).faults
        return "\n".join(
            [
                "The recipe does not fit this corpus.",
                *(sentence for own in sentences.values() for sentence in own),
                "Saved as a TOML file, or given to the app as your own recipe, this would do:",
                as_toml(source),
            ]
        )

    def _examine(self, recipe: Recipe, measured: bool) -> _Findings:
        found = _Findings()
        for run in self.runs(recipe):
            found.left_out.append(left_out := {})
            try:
                _, trainings = self._folds(run.protocol)
            except MisfitError as error:
                found.faults.append(_Fault(key_of(error.misfit, None, run), error.misfit, True))
                continue
            for name, system in run.systems.items():
                required = name not in run.optional
                if lack := self._lack(system, run.protocol):
                    if required:
                        raise IsoglossError(f"{name}: {lack}")
                    left_out[name] = lack
                    continue
                misfits = set(_misfits(system, trainings, measured))
                faults = _worst([_Fault(key_of(m, name, run), m, required) for m in misfits])
                found.faults += faults
                if advice := [f.misfit.advice(dotted(f.key)) for f in faults if f.misfit.certain]:
                    left_out[name] = " ".join(advice)
        return found

    def _lack(self, system: System, protocol: Protocol) -> str:
        """Why it cannot run at any size, if it cannot."""
        recordings, _ = self._folds(protocol)

        def ask() -> str:
            try:
                if isinstance(system, HasRequirements):
                    system.require(recordings)
            except IsoglossError as error:
                return str(error)
            return ""

        return self._work.once(("lack", repr(system), repr(protocol)), ask)

    def _folds(self, protocol: Protocol) -> tuple[tuple[Recording, ...], list[Training]]:
        """The recordings that are used, and the smallest sets that systems are fitted on."""

        def deal() -> tuple[tuple[Recording, ...], list[Training]]:
            tested = partitions(self.corpus, protocol, self.seed) if self.testing else []
            deployed = [for_deployment(self.corpus, protocol)] if self.deploying else []
            trainings = []
            for partition in (*tested, *deployed):
                fitted: Sequence[Sequence[Recording]] = [partition.train]
                if not (partition.has_dev or (partition.test and protocol.on_halves(partition))):
                    fitted = [rest for rest, _ in inner_folds(partition, protocol, self.seed)]
                trainings += [self._training(own, partition.train) for own in fitted]
            used = dict.fromkeys(r for p in (*tested, *deployed) for r in p.recordings)
            return tuple(used), trainings

        return self._work.once(("folds", repr(protocol)), deal)

    def _training(self, recordings: Sequence[Recording], pool: Sequence[Recording]) -> Training:
        return Training(
            speech=[self.speech[r] for r in recordings],
            labels=self.corpus.labels,
            pool=[self.speech[r] for r in pool],
            seed=0,
            work=self._work,
        )


def require_a_system(recipe: Recipe, left_out: Mapping[str, str]) -> None:
    if recipe.systems.keys() <= left_out.keys():
        why = " ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise IsoglossError(f"None of the recipe's systems can run. {why}")


def _misfits(system: System, trainings: Sequence[Training], measured: bool) -> Iterator[Misfit]:
    if isinstance(system, Sized):
        for training in trainings:
            yield from system.misfits(training, measured=measured)


def _worst(faults: Sequence[_Fault]) -> list[_Fault]:
    """For each value of each key, the fault that is certain and has the lowest remedy."""
    worst: dict[tuple[Key, object], _Fault] = {}
    for fault in sorted(faults, key=_severity):
        worst.setdefault((fault.key, fault.misfit.value), fault)
    return list(worst.values())


def _severity(fault: _Fault) -> tuple[Key, bool, int, str]:
    remedy = fault.misfit.remedy
    size = remedy if isinstance(remedy, int) else 0
    return fault.key, not fault.misfit.certain, size, fault.misfit.reason
