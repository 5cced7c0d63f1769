"""The continuous space of accents (§12.2): speakers' vectors, their plane, and their neighbours.

A vector has two parts. Its contrasts are the log odds between labels that a model gave without
having heard the speaker. Every fold's model is calibrated to the same labels, so all folds share
those axes. Its profile, from `speaker_profiles.py`, says how the speaker differs in ways that no
label describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from engine.classifiers.linear import unit_length
from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.corpus.recording import Recording
from engine.scoring.back_end import has_scores

NEIGHBOURS = 5
MIN_POINTS = 3
_PROFILE_LENGTH = 0.7
"""Beside contrasts whose root mean square length is 1."""
_MIN_CONTRAST = 1.0
"""In nats. Weaker contrasts are mostly noise, so they are not scaled up."""


class SpeakerVectors(NamedTuple):
    """A row for each speaker, or for each label of a speaker who has several."""

    recordings: list[list[Recording]]
    scores: Array
    profiles: Array


def by_speaker(recordings: Sequence[Recording], scores: Array, profiles: Array) -> SpeakerVectors:
    """Average held-out log probabilities and profiles over the recordings that have scores."""
    scored = np.flatnonzero(has_scores(scores)).tolist()
    rows_of = group_pairs(((recordings[row].speaker, recordings[row].label), row) for row in scored)
    groups = [rows_of[key] for key in sorted(rows_of)]
    return SpeakerVectors(
        [[recordings[row] for row in rows] for rows in groups],
        np.array([scores[rows].mean(axis=0) for rows in groups]),
        np.array([profiles[rows].mean(axis=0) for rows in groups]),
    )


@dataclass(frozen=True, eq=False)
class AccentSpace:
    """Some speakers' vectors, and the plane in which they differ most. It is given no label."""

    scale: float
    vectors: Array
    plane: PCA

    @classmethod
    def of(cls, scores: Array, profiles: Array) -> Self:
        scale = max(float(np.sqrt(_contrasts(scores).var(axis=0).sum())), _MIN_CONTRAST)
        vectors = _joined(scores, profiles, scale)
        with np.errstate(invalid="ignore"):  # Speakers who are all alike have no variance to share.
            plane = PCA(2, svd_solver="full").fit(vectors)
        # An axis's sign is arbitrary. The contrast with the first label points left and down.
        plane.components_ *= np.where(plane.components_[:, :1] > 0, -1, 1)
        return cls(scale, vectors, plane)

    @property
    def variance(self) -> Array:
        """The share of the vectors' variance along each axis of the plane."""
        return np.asarray(np.nan_to_num(self.plane.explained_variance_ratio_))

    @property
    def points(self) -> Array:
        """(speakers, 2)."""
        return np.asarray(self.plane.transform(self.vectors))

    def place(self, scores: Array, profile: Array) -> tuple[Array, Array]:
        """New speech's (2,) point, and its (speakers,) distances in the whole space."""
        vector = _joined(scores[None], profile[None], self.scale)
        return self.plane.transform(vector)[0], np.linalg.norm(self.vectors - vector, axis=1)

    def neighbours(self, speakers: Array) -> list[list[tuple[int, float]]]:
        """For each row, the nearest rows of other speakers in the whole space, with distances."""
        most_rows = np.unique(speakers, return_counts=True)[1].max()
        count = min((NEIGHBOURS + 1) * most_rows, len(speakers))
        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(self.vectors)
        neighbours = []
        for speaker, distances, rows in zip(
            speakers, *search.kneighbors(self.vectors), strict=True
        ):
            others = np.flatnonzero(speakers[rows] != speaker)
            kept = others[nearest(distances[others], speakers[rows[others]])]
            neighbours.append(list(zip(rows[kept].tolist(), distances[kept].tolist(), strict=True)))
        return neighbours


def nearest(distances: Array, speakers: Array) -> Array:
    """The nearest row of each of the nearest speakers, in order."""
    order = np.argsort(distances, kind="stable")
    _, first = np.unique(speakers[order], return_index=True)
    return np.asarray(order[np.sort(first)[:NEIGHBOURS]])


def _contrasts(scores: Array) -> Array:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True), np.float64)


def _joined(scores: Array, profiles: Array, scale: float) -> Array:
    """Profiles count by direction alone, since that of unheard or short speech is shorter."""
    return np.hstack([_contrasts(scores) / scale, _PROFILE_LENGTH * unit_length(profiles)])
