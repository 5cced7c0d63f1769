"""Has espeak-ng read a passage in six accents, and writes the bundled demo corpus.

    python scripts/make_demo_corpus.py

Each of espeak-ng's voice variants is one speaker. Every variant reads in every accent with the
same pitch, speed and room, so nothing but the accent tells the labels apart.
"""

import io
import subprocess
from pathlib import Path

import av
import numpy as np
from scipy.signal import lfilter

from engine.core.audio import Audio
from engine.formats.audio.decoding import decode, resample
from engine.formats.tables.writing import write_csv

FOLDER = Path(__file__).resolve().parents[1] / "app" / "workflows" / "demo" / "corpus"
RATE = 16_000
BITS_A_SECOND = 16_000

# The vowels of BATH, STRUT, FOOT, FACE, GOAT, PRICE, MOUTH, NURSE, START, NORTH, SQUARE and LOT.
PASSAGE = (
    "After lunch my brother took the last bus down to the harbour. "
    "A cold rain was blowing over the grass, and the narrow path was thick with mud. "
    "He bought a pot of butter, five pears and a loaf, "
    "then heard a bird calling from the dark tower, and made his way home by the water."
)
ACCENTS = {
    "Caribbean": "en-029",
    "Lancaster": "en-gb-x-gbclan",
    "RP": "en-gb-x-rp",
    "Scottish": "en-gb-scotland",
    "US": "en-us",
    "West Midlands": "en-gb-x-gbcwmd",
}
VOICES = {"female": ["f1", "f2", "f3", "f4", "f5"], "male": ["m1", "m2", "m3", "m4", "m7"]}


def speak(voice: str, *, pitch: int, speed: int) -> Audio:
    command = ["espeak-ng", "-v", voice, "-p", str(pitch), "-s", str(speed), "--stdout", PASSAGE]
    wave = subprocess.run(command, check=True, capture_output=True).stdout
    return resample(decode(io.BytesIO(wave)), RATE)


def in_a_room(speech: Audio, *, snr: float, colour: float, rng: np.random.Generator) -> Audio:
    """Add a pause at each end, and noise `snr` decibels below the speech."""
    clean = np.pad(speech.samples / speech.samples.std(), RATE // 4)
    noise = lfilter([1], [1, -colour], rng.normal(size=len(clean)))
    mixed = clean + noise / noise.std() * 10 ** (-snr / 20)
    return Audio((0.05 * mixed).astype(np.float32), RATE)


def save(audio: Audio, path: Path) -> None:
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=RATE, layout="mono", bit_rate=BITS_A_SECOND)
        frame = av.AudioFrame.from_ndarray(audio.samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))


def main() -> None:
    rng = np.random.default_rng(0)
    (FOLDER / "audio").mkdir(parents=True, exist_ok=True)
    rows = []
    for sex, variants in VOICES.items():
        for variant in variants:
            pitch, speed = int(rng.integers(38, 63)), int(rng.integers(155, 186))
            snr, colour = rng.uniform(26, 38), rng.uniform(0.5, 0.95)
            for label, accent in ACCENTS.items():
                speech = speak(f"{accent}+{variant}", pitch=pitch, speed=speed)
                path = f"audio/synthetic-{variant}-{label.lower().replace(' ', '-')}.opus"
                save(in_a_room(speech, snr=snr, colour=colour, rng=rng), FOLDER / path)
                rows.append([path, f"synthetic-{variant}", label, sex, "yes", PASSAGE])
    header = ["path", "speaker", "label", "sex", "synthetic", "transcript"]
    write_csv(FOLDER / "manifest.csv", header, rows)


if __name__ == "__main__":
    main()
