"""The frames that a mixture models: a front end's, after any VTLN and HLDA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.analysis.features import FeatureFrames, WarpCandidates
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.frontend.warp_candidates import Candidates
from engine.gmm.hlda import Hlda
from engine.gmm.mixture import Gmm


@stored("warp-chooser")
@dataclass(frozen=True, eq=False)
class WarpChooser(Input[float]):
    """VTLN's factor for some speech: the one under which its cepstra are likeliest."""

    front_end: FrontEnd
    factors: tuple[float, ...]
    """The first is 1, which is kept where there is too little speech to choose."""
    reference: Gmm

    def best(self, candidates: Candidates, device: Device) -> int:
        """An index into `factors`."""
        warps, frames, width = candidates.cepstra.shape
        if not frames:
            return 0
        cepstra = candidates.cepstra.reshape(-1, width).astype(np.float32)
        likelihoods = self.reference.log_likelihoods(cepstra, device).reshape(warps, frames)
        return int(np.argmax(likelihoods.mean(axis=1) + candidates.log_jacobians))

    def compute(self, speech: Speech, scheduler: Scheduler) -> float:
        candidates = scheduler.get(WarpCandidates(self.front_end, self.factors), speech)
        return self.factors[self.best(candidates, scheduler.device)]


@dataclass(frozen=True)
class FeatureSpace:
    front_end: FrontEnd
    vtln: WarpChooser | None = None
    hlda: Hlda | None = None

    def frames(self, speech: Speech, scheduler: Scheduler) -> Array:
        factor = scheduler.get(self.vtln, speech) if self.vtln else 1.0
        frames = scheduler.get(FeatureFrames(self.front_end, factor), speech).frames
        return self.hlda.project(frames) if self.hlda else frames

    def inputs(self) -> list[Input[Any]]:
        """What VTLN reads from the audio: the warp, then the features under it."""
        return [self.vtln, _WarpedFrameCount(self.front_end, self.vtln)] if self.vtln else []

    def precompute(self, speech: Sequence[Speech], scheduler: Scheduler) -> None:
        """Extract the warped features, decoding a recording once for all its cuts."""
        if inputs := self.inputs():
            scheduler.precompute(inputs, [s for s in speech if not scheduler.has(inputs[-1], s)])

    def fitted_arrays(self) -> list[Array]:
        """With the front end, these decide the frames."""
        vtln = [np.array(self.vtln.factors), self.vtln.reference.matrix] if self.vtln else []
        return [*vtln, self.hlda.projection] if self.hlda else vtln


@dataclass(frozen=True)
class _WarpedFrameCount(Input[int]):
    """Counting the frames leaves them in the cache."""

    front_end: FrontEnd
    vtln: WarpChooser

    def compute(self, speech: Speech, scheduler: Scheduler) -> int:
        return len(FeatureSpace(self.front_end, self.vtln).frames(speech, scheduler))
