"""From the systems' raw scores to probabilities: normalisation, calibration, then fusion."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.core.stored import stored
from engine.scoring import fusion
from engine.scoring.calibration import Calibration
from engine.scoring.fusion import Method as FusionMethod
from engine.scoring.normalisation import Method as NormalisationMethod
from engine.scoring.targets import Targets

FUSED = "fused"
_FUSED_FAMILIES = ("acoustic", "phonotactic")
WITHOUT_ENCODER = "fused-without-encoder"
RESERVED = (FUSED, WITHOUT_ENCODER, *(f"{family}-fused" for family in _FUSED_FAMILIES))


@dataclass(frozen=True, kw_only=True)
class Scores:
    normalisation: NormalisationMethod = "none"
    fusion: FusionMethod = "logistic"


def fusions(
    families: Mapping[str, str], pretrained: Collection[str] = ()
) -> dict[str, tuple[str, ...]]:
    """Each fusion's members, given each system's family and which use a pretrained encoder."""
    groups = {
        f"{wanted}-fused": tuple(name for name, family in families.items() if family == wanted)
        for wanted in _FUSED_FAMILIES
    }
    everything = tuple(name for name, family in families.items() if family != "control")
    if pretrained:
        groups[WITHOUT_ENCODER] = tuple(name for name in everything if name not in pretrained)
    groups[FUSED] = everything
    return {name: members for name, members in groups.items() if len(members) > 1}


def scored(scores: Array) -> Array:
    """Which rows hold a system's answer."""
    return np.asarray(np.isfinite(scores).all(axis=-1))


@stored("back-end")
@dataclass(frozen=True, eq=False)
class BackEnd:
    """It keeps the held-out scores, so as to fit a fusion for whichever systems answer."""

    calibrations: dict[str, Calibration]
    groups: dict[str, tuple[str, ...]]
    method: fusion.Method
    held_out: dict[str, Array]
    targets: Targets

    @classmethod
    def fit(
        cls,
        raw: Mapping[str, Array],
        seconds: Array,
        targets: Targets,
        groups: dict[str, tuple[str, ...]],
        settings: Scores,
    ) -> "BackEnd":
        """From held-out speech. A system that scored none of it will give no answers."""
        calibrations = {
            name: Calibration.fit(
                scores[rows], seconds[rows], targets[rows], settings.normalisation
            )
            for name, scores in raw.items()
            if (rows := scored(scores)).sum() > 1
        }
        fused = {name for members in groups.values() for name in members}
        calibrated = _calibrate(calibrations, raw, seconds)
        held_out = {name: calibrated[name].astype(np.float32) for name in raw if name in fused}
        return cls(calibrations, groups, settings.fusion, held_out, targets)

    def apply(self, raw: Mapping[str, Array], seconds: Array) -> dict[str, Array]:
        """Each system's and each fusion's log probabilities, with NaN where it has no answer."""
        found = _calibrate(self.calibrations, raw, seconds)
        for name, members in self.groups.items():
            answered = np.column_stack([scored(found[member]) for member in members])
            found[name] = np.full_like(found[members[0]], np.nan)
            for pattern in np.unique(answered[answered.any(axis=1)], axis=0):
                rows = (answered == pattern).all(axis=1)
                used = self.taking_part([members[i] for i in np.flatnonzero(pattern)])
                scores = np.stack([found[member][rows] for member in used], axis=1)
                found[name][rows] = self._fuser(used)(scores) if len(used) > 1 else scores[:, 0]
        return found

    def taking_part(self, answering: Sequence[str]) -> tuple[str, ...]:
        """Drop the systems that answer most rarely until the rest share enough held-out speech."""
        used = list(answering)
        everyone = len(np.unique(self.targets.speakers))
        while (
            len(used) > 1 and 3 * len(np.unique(self.targets.speakers[self._rows(used)])) < everyone
        ):
            used.remove(min(used, key=lambda name: scored(self.held_out[name]).sum()))
        return tuple(used)

    def _rows(self, names: Sequence[str]) -> Array:
        return np.asarray(np.all([scored(self.held_out[name]) for name in names], axis=0))

    @cached_property
    def _fusers(self) -> dict[tuple[str, ...], fusion.Fuser]:
        return {}

    def _fuser(self, names: tuple[str, ...]) -> fusion.Fuser:
        if names not in self._fusers:
            rows = self._rows(names)
            scores = np.stack([self.held_out[name][rows] for name in names], axis=1)
            self._fusers[names] = fusion.fit(self.method, scores, self.targets[rows])
        return self._fusers[names]


def _calibrate(
    calibrations: Mapping[str, Calibration], raw: Mapping[str, Array], seconds: Array
) -> dict[str, Array]:
    found = {name: np.full(scores.shape, np.nan) for name, scores in raw.items()}
    for name in raw.keys() & calibrations.keys():
        if (rows := scored(raw[name])).any():
            found[name][rows] = calibrations[name].apply(raw[name][rows], seconds[rows])
    return found
