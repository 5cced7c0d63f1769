"""The processing chain of figure 3.1, from a recording to its feature vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.compute.device import ONE_CORE, Device
from engine.compute.segments import Segments, joined
from engine.core.arrays import Array, DeviceArray
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.frontend import bessel, dynamics, normalisation, voicing
from engine.frontend.activity import Activity, detect
from engine.frontend.cepstra import cepstra, log_energy
from engine.frontend.channel import TRANSITION_HZ, band_limit
from engine.frontend.framing import Frames, end_to_end, frame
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


@dataclass(frozen=True, eq=False)
class DetectedSpeech:
    """A recording that is ready to be analysed."""

    frames: Frames
    """Within the band, and at unit power."""
    positions: Array
    """The frames to keep."""
    proper: range
    """The frames between any digital silence at the two ends, which must not reach the filters."""


def extract(
    audio: Audio, settings: FrontEnd, *, warp_factor: float = 1.0, device: Device = ONE_CORE
) -> Features:
    """The normalised feature vectors of a recording's speech. Gain has no effect on them.

    `warp_factor` is VTLN's. It changes the vectors, but not which frames are speech.
    """
    speech = detect_speech(audio, settings, device)
    return analyse([speech], settings, warp_factor=warp_factor, device=device)[0]


def detect_speech(audio: Audio, settings: FrontEnd, device: Device = ONE_CORE) -> DetectedSpeech:
    """The first half of `extract`, which always runs on the CPU."""
    frames, activity = frame_and_detect(
        audio, settings, cores=device if device.is_cpu else ONE_CORE
    )
    positions = np.flatnonzero(_frames_to_keep(frames, activity, settings))
    if not len(positions):
        raise NoSpeechError(_no_speech_message(frames, activity, settings))
    live = np.flatnonzero(activity.live) if settings.vad != "none" else positions
    return DetectedSpeech(within_band(frames, settings), positions, range(live[0], live[-1] + 1))


def analyse(
    batch: Sequence[DetectedSpeech], settings: FrontEnd, *, warp_factor: float, device: Device
) -> list[Features]:
    """The second half of `extract`, for many recordings. They stay on the device until done."""
    tracks = _cepstral_tracks(batch, settings, warp_factor, device)
    proper = Segments.of([speech.proper for speech in batch], device)
    kept = Segments.of([speech.positions for speech in batch], device)
    offsets = proper.starts - [speech.proper.start for speech in batch]
    positions = joined([speech.positions for speech in batch])
    rows = device.put(positions + np.repeat(offsets, kept.lengths))
    if settings.rasta:
        tracks = normalisation.rasta(tracks, rest=kept.means(tracks[rows]), segments=proper)

    vectors = _stack(tracks, rows, settings, proper)
    if settings.mvn:
        vectors = normalisation.standardise(vectors, kept)
    elif settings.cmn:
        vectors = normalisation.subtract_mean(vectors, kept)
    if settings.warp:
        window = batch[0].frames.span(settings.warp_seconds)
        vectors = normalisation.warp(vectors, window=window, segments=kept)
    pairs = zip(kept.split(device.get(vectors)), batch, strict=True)
    return [Features(frames, speech.positions.astype(np.int32)) for frames, speech in pairs]


def _cepstral_tracks(
    batch: Sequence[DetectedSpeech], settings: FrontEnd, warp_factor: float, device: Device
) -> DeviceArray:
    """The static cepstra of each recording's `proper` frames, end to end."""
    vtln = None if warp_factor == 1 else FrequencyWarp(warp_factor, settings.band)
    gap = bessel.warm_up_samples(settings, vtln) if settings.analysis == "iir" else 0
    frames, firsts = end_to_end([speech.frames for speech in batch], gap=gap)
    frames = frames.on(device)
    count = max(settings.cepstra, settings.sdc * settings.sdc_cepstra)
    tracks = cepstra(replace(frames, vtln=vtln), settings, count=count)
    if settings.c0 == "energy":
        tracks[:, 0] = log_energy(frames, settings)
    spans = zip(firsts, (speech.proper for speech in batch), strict=True)
    rows = joined([first + np.arange(proper.start, proper.stop) for first, proper in spans])
    return tracks.take(device.put(rows), axis=0)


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


def _stack(
    tracks: DeviceArray, rows: DeviceArray, settings: FrontEnd, segments: Segments
) -> DeviceArray:
    """The chosen rows of the statics and their dynamics, which are taken with silence in place."""
    statics = tracks[:, : settings.cepstra]
    parts = []
    if settings.statics:
        parts.append(statics[rows, int(settings.c0 == "drop") :])
    if settings.deltas or settings.double_deltas:
        deltas = partial(dynamics.deltas, frames=settings.delta_frames, segments=segments)
        slopes = deltas(statics)
        if settings.deltas:
            parts.append(slopes[rows])
        if settings.double_deltas:
            parts.append(deltas(slopes)[rows])
    if settings.sdc:
        parts.append(
            dynamics.shifted_deltas(
                tracks[:, : settings.sdc_cepstra],
                spread=settings.sdc_spread,
                shift=settings.sdc_shift,
                blocks=settings.sdc_blocks,
                at=rows,
                segments=segments,
            )
        )
    return segments.device.xp.concatenate(parts, axis=1)
