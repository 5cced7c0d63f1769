"""The words or phones that speakers share, as one long vector for each recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.phonetics.units import commonest
from engine.systems.neural.unit_vectors import Kind, Reader
from engine.systems.protocol import Workspace

LEAST_UNITS = 3
_LEAST_SHARE = 0.1
"""Of the training recordings, that must have a unit for it to be used."""


@dataclass(frozen=True, eq=False)
class Said:
    """Which of the shared units one speech has, and their vectors. None, if it has too few."""

    rows: Array
    vectors: Array

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes

    def relative(self, centre: Array) -> Array:
        """Less each unit's usual sound, then less what is left of the speaker's voice in all."""
        residuals = self.vectors - centre[self.rows]
        return np.asarray(residuals - residuals.mean(axis=0))


@stored("unit-space")
@dataclass(frozen=True, eq=False)
class Space:
    """The units that training speakers share, and how each usually sounds. It uses no label."""

    reader: Reader
    kind: Kind
    names: tuple[str, ...]
    centre: Array
    spread: Array
    """(units, width)."""

    @classmethod
    def fit(
        cls, reader: Reader, kind: Kind, most: int, speech: Sequence[Speech], work: Workspace
    ) -> "Space":
        spoken = [[unit.name for unit in one.units(kind)] for one in reader.read(speech, work)]
        names = commonest(spoken, most, max(2, round(_LEAST_SHARE * sum(map(bool, spoken)))))
        found = _said(reader, kind, names, speech, work)
        width = max((said.vectors.shape[1] for said in found), default=0)
        total, squares = np.zeros((2, len(names), width), np.float32)
        counts = np.full((len(names), 1), 1e-9, np.float32)
        for said in found:
            if len(said.rows):
                total[said.rows] += said.vectors
                counts[said.rows] += 1
        centre = total / counts
        for said in found:
            if len(said.rows):
                squares[said.rows] += said.relative(centre) ** 2
        return cls(reader, kind, names, centre, np.sqrt(squares / counts) + 1e-4)

    def said(self, speech: Sequence[Speech], work: Workspace) -> Sequence[Said]:
        return _said(self.reader, self.kind, self.names, speech, work)

    def vectors(self, found: Sequence[Said]) -> Array:
        """(speech, units × width). A missing unit is 0, which is to say average."""
        joined = np.zeros((len(found), *self.centre.shape), np.float32)
        for own, said in zip(joined, found, strict=True):
            if len(said.rows):
                own[said.rows] = said.relative(self.centre) / self.spread[said.rows]
        return joined.reshape(len(found), self.centre.size)


def _said(
    reader: Reader, kind: Kind, names: tuple[str, ...], speech: Sequence[Speech], work: Workspace
) -> Sequence[Said]:
    readings = dict(zip(speech, reader.read(speech, work), strict=True))
    row_of = {name: row for row, name in enumerate(names)}

    def of(one: Speech) -> Said:
        units = [unit for unit in readings[one].units(kind) if unit.name in row_of]
        if len({unit.name for unit in units}) < LEAST_UNITS:
            return Said(np.empty(0, int), np.empty((0, 0)))
        found = reader.vectors(one, units, work.device)
        return Said(np.array([row_of[name] for name in found]), np.array(list(found.values())))

    return work.shelved((reader, kind, names), speech, lambda new: work.device.map(of, new))
