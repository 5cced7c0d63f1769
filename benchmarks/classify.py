"""Times POST /api/v1/classify on a server of its own, and other requests in the meantime.

python -m benchmarks.classify MODEL AUDIO [--transcript TEXT]
"""

import argparse
import io
import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import soundfile

from benchmarks.researcher import Researcher
from benchmarks.servers import Server
from engine.formats.audio.decoding import decode

SECONDS, REPEATS = 30, 7


def timed(request: Callable[[], httpx.Response]) -> float:
    began = time.perf_counter()
    request()
    return time.perf_counter() - began


def measure(researcher: Researcher, wav: bytes, transcript: str) -> dict[str, float]:
    def upload() -> httpx.Response:
        return researcher.api.post(
            "/classify", files={"audio": wav}, data={"transcript": transcript}
        )

    timed(upload)
    others = []
    with ThreadPoolExecutor(1) as pool:
        uploads = [pool.submit(timed, upload) for _ in range(REPEATS)]
        while not uploads[-1].done():
            others.append(timed(lambda: researcher.pages.get("/healthz")))
            time.sleep(0.02)
    return {
        "median_seconds": round(float(np.median([each.result() for each in uploads])), 3),
        "others_p95_ms": round(1000 * float(np.percentile(others, 95)), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("audio", type=Path, help=f"Its first {SECONDS} s are sent, as WAV.")
    parser.add_argument("--transcript", default="")
    given = parser.parse_args()
    audio, wav = decode(given.audio).cut(0, SECONDS), io.BytesIO()
    soundfile.write(wav, audio.samples, audio.rate, "PCM_16", format="WAV")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), job_worker=False) as server:
        (researcher := Researcher(server)).publish(given.model.read_bytes())
        found = measure(researcher, wav.getvalue(), given.transcript)
    print(json.dumps({"audio_seconds": round(audio.seconds, 1)} | found))


if __name__ == "__main__":
    main()
