"""From the systems' raw scores to probabilities: normalisation, calibration, then fusion."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from engine.core.arrays import Array
from engine.core.stored import stored
from engine.scoring.calibration import Calibration, Targets, TargetsNear, nearness
from engine.scoring.fusion import Fuser, FusionMethod, fit_fusion
from engine.scoring.normalisation import NormalisationMethod

FUSED = "fused"
_FUSED_FAMILIES = ("acoustic", "phonotactic")
WITHOUT_ENCODER = "fused-without-encoder"
RESERVED = (FUSED, WITHOUT_ENCODER, *(f"{family}-fused" for family in _FUSED_FAMILIES))


@dataclass(frozen=True, kw_only=True)
class BackEndSettings:
    """The table [scores] of a recipe."""

    normalisation: NormalisationMethod = "none"
    fusion: FusionMethod = "by-duration"


def fusions(
    families: Mapping[str, str],
    pretrained: Collection[str] = (),
    named: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, tuple[str, ...]]:
    """Each fusion's members, given each system's family and which use a pretrained encoder.

    A recipe's `named` fusions come first, with those of their members that are in `families`.
    """
    groups = {
        name: tuple(member for member in members if member in families)
        for name, members in (named or {}).items()
    }
    groups |= {
        f"{wanted}-fused": tuple(name for name, family in families.items() if family == wanted)
        for wanted in _FUSED_FAMILIES
    }
    everything = tuple(name for name, family in families.items() if family != "control")
    if pretrained:
        groups[WITHOUT_ENCODER] = tuple(name for name in everything if name not in pretrained)
    groups[FUSED] = everything
    return {name: members for name, members in groups.items() if len(members) > 1}


def has_scores(scores: Array) -> Array:
    """Which rows have scores. A system gives NaN for speech that it cannot score."""
    return np.asarray(np.isfinite(scores).all(axis=-1))


@stored("back-end", {2: lambda old: old | {"seconds": np.ones(len(old["targets"].truth))}})
@dataclass(frozen=True, eq=False)
class BackEnd:
    """Keeps the held-out scores, to fit a fusion for any subset of systems that score a row."""

    calibrations: dict[str, Calibration]
    groups: dict[str, tuple[str, ...]]
    method: FusionMethod
    held_out: dict[str, Array]
    targets: Targets
    seconds: Array
    """Of each held-out speech. Only fusion `by-duration` reads them."""

    @classmethod
    def fit(
        cls,
        raw: Mapping[str, Array],
        seconds: Array,
        targets: Targets,
        groups: dict[str, tuple[str, ...]],
        settings: BackEndSettings,
    ) -> "BackEnd":
        """Fit on held-out speech. A system that scored none of it will always give NaN."""
        calibrations = {
            name: Calibration.fit(
                scores[rows], seconds[rows], targets[rows], settings.normalisation
            )
            for name, scores in raw.items()
            if (rows := has_scores(scores)).sum() > 1
        }
        fused = {name for members in groups.values() for name in members}
        calibrated = _calibrate(calibrations, raw, seconds)
        held_out = {name: calibrated[name].astype(np.float32) for name in raw if name in fused}
        return cls(calibrations, groups, settings.fusion, held_out, targets, seconds)

    def apply(self, raw: Mapping[str, Array], seconds: Array) -> dict[str, Array]:
        """Each system's and each fusion's log probabilities, with NaN for rows it cannot score."""
        output = _calibrate(self.calibrations, raw, seconds)
        for name, members in self.groups.items():
            answered = np.column_stack([has_scores(output[member]) for member in members])
            output[name] = np.full_like(output[members[0]], np.nan)
            for pattern in np.unique(answered[answered.any(axis=1)], axis=0):
                rows = (answered == pattern).all(axis=1)
                used = self._fusable([members[i] for i in np.flatnonzero(pattern)])
                scores = np.stack([output[member][rows] for member in used], axis=1)
                output[name][rows] = self._fused(used, scores, seconds[rows])
        return output

    def _fused(self, names: tuple[str, ...], scores: Array, seconds: Array) -> Array:
        """The best system on a sentence is seldom the best on a passage.

        So `by-duration` fits weights at 1, 2, 4… seconds, and interpolates between them.
        """
        if len(names) == 1:
            return scores[:, 0]
        if self.method != "by-duration":
            return self._fuser(names, None)(scores)
        octaves, fused = np.log2(np.maximum(seconds, 1)), np.zeros_like(scores[:, 0])
        for octave in np.unique([np.floor(octaves), np.ceil(octaves)]):
            shares = np.maximum(1 - np.abs(octaves - octave), 0)
            fused += shares[:, None] * self._fuser(names, 2**octave)(scores)
        return np.asarray(log_softmax(fused, axis=1))

    def _fusable(self, answering: Sequence[str]) -> tuple[str, ...]:
        """The systems to fuse, which must have a third of the held-out speakers in common.

        Until they do, the system with the fewest held-out scores is dropped.
        """
        used = list(answering)
        speakers = self.targets.speakers
        total = len(np.unique(speakers))
        while len(used) > 1 and 3 * len(np.unique(speakers[self._shared_rows(used)])) < total:
            used.remove(min(used, key=lambda name: has_scores(self.held_out[name]).sum()))
        return tuple(used)

    def _shared_rows(self, names: Sequence[str]) -> Array:
        return np.asarray(np.all([has_scores(self.held_out[name]) for name in names], axis=0))

    @cached_property
    def _fusers(self) -> dict[tuple[tuple[str, ...], float | None], Fuser]:
        return {}

    def _fuser(self, names: tuple[str, ...], seconds: float | None) -> Fuser:
        if (names, seconds) not in self._fusers:
            rows = self._shared_rows(names)
            scores = np.stack([self.held_out[name][rows] for name in names], axis=1)
            targets = self.targets[rows]
            if seconds:
                near = nearness(self.seconds[rows], seconds)
                targets = TargetsNear(targets.truth, targets.speakers, targets.labels, near)
            self._fusers[names, seconds] = fit_fusion(self.method, scores, targets)
        return self._fusers[names, seconds]


def _calibrate(
    calibrations: Mapping[str, Calibration], raw: Mapping[str, Array], seconds: Array
) -> dict[str, Array]:
    output = {name: np.full(scores.shape, np.nan) for name, scores in raw.items()}
    for name in raw.keys() & calibrations.keys():
        if (rows := has_scores(raw[name])).any():
            output[name][rows] = calibrations[name].apply(raw[name][rows], seconds[rows])
    return output
