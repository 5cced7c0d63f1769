"""The frames that a mixture models: a front end's, after any VTLN and HLDA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from engine.analysis.features import FeatureFrames, WarpCandidates
from engine.analysis.scheduler import BatchedInput, Input, Scheduler
from engine.analysis.speech import Speech
from engine.compute.segments import framewise
from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.gmm.hlda import Hlda
from engine.gmm.mixture import Gmm


@stored("warp-chooser")
@dataclass(frozen=True, eq=False)
class WarpChooser(BatchedInput[float]):
    """VTLN's factor for some speech: the one under which its cepstra are likeliest."""

    front_end: FrontEnd
    factors: tuple[float, ...]
    """The first is 1, which is kept where there is too little speech to choose."""
    reference: Gmm

    def compute_batch(self, speech: Sequence[Speech], scheduler: Scheduler) -> Iterator[float]:
        batch = scheduler.get_batch(WarpCandidates(self.front_end, self.factors), speech)
        width = self.front_end.cepstra
        cepstra = [candidates.cepstra.reshape(-1, width).astype(np.float32) for candidates in batch]
        score = partial(self.reference.log_likelihoods, device=scheduler.device)
        for candidates, likelihoods in zip(batch, framewise(score, cepstra), strict=True):
            if not len(likelihoods):
                yield self.factors[0]
                continue
            means = likelihoods.reshape(len(self.factors), -1).mean(axis=1)
            yield self.factors[int(np.argmax(means + candidates.log_jacobians))]


@dataclass(frozen=True)
class FeatureSpace:
    front_end: FrontEnd
    vtln: WarpChooser | None = None
    hlda: Hlda | None = None

    def frames(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Array]:
        """Those of each speech in a batch."""
        factors = scheduler.get_batch(self.vtln, speech) if self.vtln else [1.0] * len(speech)
        frames: dict[Speech, Array] = {}
        for factor, group in group_pairs(zip(factors, speech, strict=True)).items():
            features = scheduler.get_batch(FeatureFrames(self.front_end, factor), group)
            frames |= {item: each.frames for item, each in zip(group, features, strict=True)}
        return [self.hlda.project(frames[item]) if self.hlda else frames[item] for item in speech]

    def inputs(self) -> list[Input[Any]]:
        """What VTLN reads from the audio: the warp, then the features under it."""
        return [self.vtln, _WarpedFrameCount(self.front_end, self.vtln)] if self.vtln else []

    def precompute(self, speech: Sequence[Speech], scheduler: Scheduler) -> None:
        """Extract the warped features, decoding a recording once for all its cuts."""
        if not self.vtln:
            return
        inputs = self.inputs()
        missing = [item for item in speech if not scheduler.has(inputs[-1], item)]
        if not scheduler.device.is_cpu:
            # A GPU's batch shares one warp, so speech under the same warp must be adjacent.
            order = np.argsort(scheduler.map(self.vtln, missing), kind="stable")
            missing = [missing[index] for index in order]
        scheduler.precompute(inputs, missing)

    def fitted_arrays(self) -> list[Array]:
        """With the front end, these decide the frames."""
        vtln = [np.array(self.vtln.factors), self.vtln.reference.matrix] if self.vtln else []
        return [*vtln, self.hlda.projection] if self.hlda else vtln


@dataclass(frozen=True)
class _WarpedFrameCount(BatchedInput[int]):
    """Counting the frames leaves them in the cache."""

    front_end: FrontEnd
    vtln: WarpChooser

    def compute_batch(self, speech: Sequence[Speech], scheduler: Scheduler) -> Iterator[int]:
        return map(len, FeatureSpace(self.front_end, self.vtln).frames(speech, scheduler))
