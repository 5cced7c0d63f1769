"""An experiment's map, on which test speakers who sound alike lie close together."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from engine.core.arrays import Array
from engine.corpus.recording import Recording
from engine.experiments.map_results import Agreement, MapPoint, SpeakerMap, label_centres
from engine.training.accent_space import MIN_POINTS, AccentSpace, by_speaker

_DESCRIPTION = (
    "Each speaker’s vector joins the contrasts between labels, from a model that never heard them, "
    "to a profile of their speech sounds that uses no label. The axes are the vectors’ first two "
    "principal components, and have no units. Neighbours are nearest in the whole space, so they "
    "need not be nearest on the map."
)


def speaker_map(
    recordings: Sequence[Recording], scores: Array, profiles: Array, system: str
) -> SpeakerMap | None:
    """Map the speakers from each recording's profile and `system`'s held-out log probabilities."""
    vectors = by_speaker(recordings, scores, profiles)
    if len(firsts := [group[0] for group in vectors.recordings]) < MIN_POINTS:
        return None
    space = AccentSpace.of(vectors.scores, vectors.profiles)
    _, speakers = np.unique([r.speaker for r in firsts], return_inverse=True)
    points = [
        MapPoint(
            speaker=recording.speaker,
            label=recording.label,
            x=x,
            y=y,
            neighbours=[index for index, _ in neighbours],
            distances=[round(distance, 3) for _, distance in neighbours],
        )
        for recording, (x, y), neighbours in zip(
            firsts, space.points.round(4).tolist(), space.neighbours(speakers), strict=True
        )
    ]
    return SpeakerMap(
        system=system,
        variance=space.variance.round(4).tolist(),
        points=points,
        centres=label_centres(points),
        description=_DESCRIPTION,
        same_label=_agreement(points, [r.label for r in firsts]),
        same_sex=_agreement(points, [r.sex for r in firsts]),
    )


def _agreement(points: Sequence[MapPoint], values: Sequence[str | None]) -> Agreement | None:
    """Over the points whose value is known. None unless they have more than one."""
    known = [(p.speaker, value) for p, value in zip(points, values, strict=True) if value]
    by_value, by_name = Counter(v for _, v in known), Counter(name for name, _ in known)
    by_both = Counter(known)
    same, chances = [], []
    for point, value in zip(points, values, strict=True):
        for other in (values[index] for index in point.neighbours):
            if value and other:
                same.append(value == other)
                alike = by_value[value] - by_both[point.speaker, value]
                chances.append(alike / (len(known) - by_name[point.speaker]))
    if len(by_value) < 2 or not same:
        return None
    return Agreement(neighbours=round(fmean(same), 4), chance=round(fmean(chances), 4))
