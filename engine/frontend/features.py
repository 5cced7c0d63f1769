"""The processing chain of figure 3.1, from a recording to its feature vectors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array, DeviceArray
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.frontend import dynamics, normalisation, voicing
from engine.frontend.activity import Activity, detect
from engine.frontend.cepstra import cepstra, log_energy
from engine.frontend.channel import TRANSITION_HZ, band_limit
from engine.frontend.framing import Frames, frame
from engine.frontend.frequency_warp import FrequencyWarp
from engine.frontend.settings import TELEPHONE_BAND, FrontEnd

VERSION = 1
"""Increase this whenever the same audio and settings would give other features."""


class NoSpeechError(IsoglossError):
    """The recording has no frame to keep."""


@dataclass(frozen=True, eq=False)
class Features:
    frames: Array
    """(T, D) float32: statics, deltas, double deltas, then SDC, for the speech frames only."""
    positions: Array
    """(T,) int32: each frame's index before silence was dropped. See `FrontEnd.times`."""


def extract(
    audio: Audio, settings: FrontEnd, *, warp_factor: float = 1.0, device: Device = ONE_CORE
) -> Features:
    """The normalised feature vectors of a recording's speech. Gain has no effect on them.

    The speech is found on the CPU. All that follows stays on the device until it is done.
    `warp_factor` is VTLN's. It changes the vectors, but not which frames are speech.
    """
    cores = device if device.is_cpu else ONE_CORE
    frames, activity = frame_and_detect(audio, settings, cores=cores)
    positions = np.flatnonzero(_frames_to_keep(frames, activity, settings))
    if not len(positions):
        raise NoSpeechError(_no_speech_message(frames, activity, settings))

    frames = within_band(frames, settings).on(device)
    vtln = None if warp_factor == 1 else FrequencyWarp(warp_factor, settings.band)
    count = max(settings.cepstra, settings.sdc * settings.sdc_cepstra)
    tracks = cepstra(replace(frames, vtln=vtln), settings, count=count)
    if settings.c0 == "energy":
        tracks[:, 0] = log_energy(frames, settings)
    # Digital silence before and after the recording proper must not reach the filters below.
    used = np.flatnonzero(activity.live) if settings.vad != "none" else positions
    tracks, rows = tracks[used[0] : used[-1] + 1], device.put(positions - used[0])
    if settings.rasta:
        rest = tracks[rows].mean(axis=0, dtype=np.float64)
        tracks = normalisation.rasta(tracks, rest=rest, device=device)

    vectors = _stack(tracks, rows, settings, device.xp)
    if settings.mvn:
        vectors = normalisation.standardise(vectors)
    elif settings.cmn:
        vectors = normalisation.subtract_mean(vectors)
    if settings.warp:
        window = frames.span(settings.warp_seconds)
        vectors = normalisation.warp(vectors, window=window, device=device)
    return Features(device.get(vectors), positions.astype(np.int32))


def frame_and_detect(
    audio: Audio, settings: FrontEnd, *, cores: Device = ONE_CORE
) -> tuple[Frames, Activity]:
    """Pass a recording through the channel, find its speech, and bring that to unit power."""
    if audio.rate != settings.rate:
        raise ValueError(f"Resample the audio from {audio.rate} Hz to {settings.rate} Hz first.")
    if settings.telephone:
        audio = band_limit(audio, *TELEPHONE_BAND)
    frames = frame(audio, window=settings.window, hop=settings.hop).on(cores)
    activity = detect(frames, threshold=settings.vad_threshold)
    # The bound keeps energies finite where all the sound lies outside the band of speech.
    gain = 10 ** (min(-activity.level, 120) / 20)
    return replace(frames, gain=frames.gain * gain), activity


def within_band(frames: Frames, settings: FrontEnd) -> Frames:
    """Filter out what lies beyond a narrowed band, since every analysis leaks a little."""
    low, high = settings.band
    low = low - TRANSITION_HZ / 2 if settings.low_hz > FrontEnd.low_hz else 0
    high = frames.rate if settings.high_hz is None else high + TRANSITION_HZ / 2
    return replace(
        frames, samples=band_limit(Audio(frames.samples, frames.rate), low, high).samples
    )


def _frames_to_keep(frames: Frames, activity: Activity, settings: FrontEnd) -> Array:
    keep = activity.speech
    if settings.vad == "none":
        return np.ones(len(frames), bool)
    if settings.vad == "zcr" and keep.any():
        rate = voicing.crossing_rate(frames)
        keep = keep & (rate >= settings.zcr_low) & (rate <= settings.zcr_high)
    if settings.vad == "pitch" and keep.any():
        keep = keep & voicing.voiced(frames, threshold=settings.voicing_threshold)
    return keep


def _no_speech_message(frames: Frames, activity: Activity, settings: FrontEnd) -> str:
    seconds = len(frames.samples) / frames.rate
    if activity.speech.any():
        return f"No voiced speech was found with vad = {settings.vad!r}; 'energy' finds speech."
    if seconds < 0.25:
        return f"No speech was found: the recording is too short, at {seconds:.2f} s."
    if not activity.live.any():
        return "No speech was found: the recording is silent."
    return "No speech was found: the recording holds only steady noise or a tone."


def _stack(tracks: DeviceArray, rows: DeviceArray, settings: FrontEnd, xp: Any) -> DeviceArray:
    """The chosen rows of the statics and their dynamics, which are taken with silence in place."""
    statics = tracks[:, : settings.cepstra]
    parts = []
    if settings.statics:
        parts.append(statics[rows, int(settings.c0 == "drop") :])
    if settings.deltas or settings.double_deltas:
        slopes = dynamics.deltas(statics, frames=settings.delta_frames, xp=xp)
        if settings.deltas:
            parts.append(slopes[rows])
        if settings.double_deltas:
            parts.append(dynamics.deltas(slopes, frames=settings.delta_frames, xp=xp)[rows])
    if settings.sdc:
        parts.append(
            dynamics.shifted_deltas(
                tracks[:, : settings.sdc_cepstra],
                spread=settings.sdc_spread,
                shift=settings.sdc_shift,
                blocks=settings.sdc_blocks,
                at=rows,
                xp=xp,
            )
        )
    return xp.concatenate(parts, axis=1)
