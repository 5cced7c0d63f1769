"""The case `recordings`: many short recordings, from audio to each one's statistics."""

import numpy as np

from engine.benchmark.timing import Timing, difference, timed
from engine.benchmark.workload import Workload
from engine.compute.device import Device, cpu
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.features import analyse, detect_speech
from engine.frontend.settings import FrontEnd

_SECONDS = 6


def recordings(workload: Workload, *, count: int) -> Timing:
    """Voice detection, which is timed too, runs on the CPU whatever the device."""
    audio, settings, ubm = workload.audio, FrontEnd(), workload.mixture(2048, 68)
    starts = np.linspace(0, max(0, audio.seconds - _SECONDS), workload.size(count))
    clips = [audio.cut(start, start + _SECONDS) for start in starts]

    def counts(device: Device) -> Array:
        def of_batch(batch: list[Audio]) -> list[Array]:
            detected = list(device.map(lambda clip: detect_speech(clip, settings), batch))
            analysed = analyse(detected, settings, warp_factor=1.0, device=device)
            frames = [features.frames for features in analysed]
            return [sums.counts.copy() for sums in ubm.statistics_of_each(frames, device, order=1)]

        return np.stack(list(device.map_batches(of_batch, clips, lambda clip: clip.seconds)))

    seconds, ours = timed(lambda: counts(workload.device))
    on_gpu = not workload.device.is_cpu
    cpu_seconds, theirs = timed(lambda: counts(cpu())) if on_gpu else (0, counts(cpu(1)))
    return Timing(
        work=f"{len(clips):,} recordings of {_SECONDS} s, to statistics of {len(ubm):,} components",
        seconds=seconds,
        peers={"the CPU": cpu_seconds} if on_gpu else {},
        real_time=sum(clip.seconds for clip in clips) / seconds,
        reference="the CPU, a recording at a time",
        differences={"isogloss": difference(ours, theirs)},
        # Rounding can swap two nearly equal values' ranks.
        tolerance=1e-2,
    )
