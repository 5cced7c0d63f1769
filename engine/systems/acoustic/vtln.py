"""A recipe's settings for vocal tract length normalisation (§12.2), and fitting it on a fold.

The warp itself is in `engine.frontend.frequency_warp`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from engine.analysis.features import WarpCandidates
from engine.core.arrays import Array
from engine.frontend.settings import FrontEnd
from engine.frontend.warp_candidates import search_front_end
from engine.gmm import em
from engine.systems.acoustic.feature_space import WarpChooser
from engine.systems.acoustic.mixture_training import affordable_size
from engine.systems.protocol import UNUSABLE, SettingProblem
from engine.systems.training_set import Pool, shared

_MAX_RECORDINGS = 500
_FRAMES_PER_RECORDING = 250


@dataclass(frozen=True, kw_only=True)
class VtlnSettings:
    """A recipe's `[vtln]` table."""

    enabled: bool | Literal["auto"] = False
    """`auto` is on wherever the front end's band is wide enough."""
    limit: Annotated[float, Field(ge=1.05, le=1.3)] = 1.25
    """The largest factor. The smallest is its reciprocal."""
    steps: Annotated[int, Field(ge=1, le=25)] = 9
    """The factors on each side of 1, in equal ratios."""
    components: Annotated[int, Field(ge=1, le=512)] = 32
    iterations: Annotated[int, Field(ge=0, le=10)] = 3
    """How often the reference mixture is trained again, on speech under its chosen warps."""

    @property
    def factors(self) -> tuple[float, ...]:
        """From 1 outwards."""
        powers = sorted(range(-self.steps, self.steps + 1), key=abs)
        return tuple(round(self.limit ** (power / self.steps), 4) for power in powers)

    def applies(self, front_end: FrontEnd) -> bool:
        low, high = front_end.band
        return bool(self.enabled) and high >= 2 * low

    def inputs(self, front_end: FrontEnd) -> list[WarpCandidates]:
        if not self.applies(front_end):
            return []
        return [WarpCandidates(search_front_end(front_end), self.factors)]

    def setting_problems(self, front_end: FrontEnd) -> Iterator[SettingProblem]:
        low, high = front_end.band
        if self.enabled is True and not self.applies(front_end):
            reason = (
                f"it moves formants within the front end's band, and {low:g} to {high:g} Hz is "
                "too narrow: the top must be at least twice the bottom"
            )
            yield SettingProblem("vtln.enabled", True, False, reason, UNUSABLE)

    def fit(self, pool: Pool, front_end: FrontEnd) -> WarpChooser | None:
        """None if it is off, or if no recording has enough speech to choose a warp from."""
        if not self.applies(front_end):
            return None
        return _fit_chooser(pool, self, search_front_end(front_end))


@shared
def _fit_chooser(pool: Pool, settings: VtlnSettings, front_end: FrontEnd) -> WarpChooser | None:
    """Train a mixture on unwarped speech, then alternate choosing warps and training again.

    The mixture doubles each time. A large one would at first fit every unwarped voice as it is.
    """
    rng, scheduler = np.random.default_rng(pool.seed), pool.scheduler
    drawn = [pool.speech[i] for i in rng.permutation(len(pool.speech))[:_MAX_RECORDINGS]]
    candidates = partial(scheduler.get, WarpCandidates(front_end, settings.factors))
    if not (speech := [item for item in drawn if candidates(item).cepstra.size]):
        return None

    def train(warps: Sequence[int], components: int) -> WarpChooser:
        pairs = zip(speech, warps, strict=True)
        frames = np.concatenate([_thinned(candidates(item).cepstra[warp]) for item, warp in pairs])
        size = affordable_size(max(1, components), len(frames))
        reference = em.train(
            frames, size, initialisation="k-means", iterations=4, rng=rng, device=scheduler.device
        )
        return WarpChooser(front_end, settings.factors, reference)

    chooser = train([0] * len(speech), settings.components >> settings.iterations)
    for remaining in reversed(range(settings.iterations)):
        warps = _centred(scheduler.map(chooser, speech), settings.factors)
        chooser = train(warps, settings.components >> remaining)
    return chooser


def _centred(chosen: Sequence[float], factors: Sequence[float]) -> list[int]:
    """The indices of the nearest factors, once the mean is 1. Otherwise the reference drifts."""
    logs = np.log(chosen)
    return list(np.abs((logs - logs.mean())[:, None] - np.log(factors)).argmin(axis=1))


def _thinned(cepstra: Array) -> Array:
    return cepstra[:: -(-len(cepstra) // _FRAMES_PER_RECORDING)].astype(np.float32)
