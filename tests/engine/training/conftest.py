from dataclasses import replace

import pytest


@pytest.fixture(scope="session")
def six(accents):
    """The smallest corpus that the checks allow: three speakers of each of two labels."""
    own = ([r for r in accents.recordings if r.label == label][:3] for label in accents.labels[:2])
    kept = (replace(r, speaker=r.id, sex=None) for recordings in own for r in recordings)
    return replace(accents, recordings=tuple(kept))
