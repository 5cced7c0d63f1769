"""Times POST /api/v1/classify on a server of its own, and other requests in the meantime.

python benchmarks/classify.py MODEL AUDIO [--transcript TEXT]
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import soundfile

from app.accounts import keys, service
from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment, StoredModel
from app.platform.database import now
from app.platform.settings import Settings
from app.workflows.schema import open_database
from engine.formats.audio.decoding import decode
from engine.training.model import Model

SECONDS, REPEATS = 30, 7


def publish(settings: Settings, file: Path) -> str:
    """Put a model file into an empty installation. Returns a token."""
    model = Model.load(file)
    with open_database(settings).session() as db:
        shutil.copyfile(file, settings.data_dir / "model")
        common = {"name": file.name, "labels": list(model.labels), "synthetic": model.synthetic}
        corpus = StoredCorpus(folder="", digest="", notes=[], **common)
        db.add(experiment := Experiment(corpus=corpus, name="", recipe="", seed=0))
        db.flush()
        where = {"experiment_id": experiment.id, "file": "model", "is_default": True}
        db.add(StoredModel(best=model.best, published_at=now(), **where, **common))
        return keys.create_token(db, service.first(db), "benchmark")


def timed(request: Callable[[], httpx.Response]) -> float:
    began = time.perf_counter()
    request().raise_for_status()
    return time.perf_counter() - began


def measure(client: httpx.Client, wav: bytes, transcript: str) -> dict[str, float]:
    def upload() -> httpx.Response:
        return client.post(
            "/api/v1/classify", files={"audio": wav}, data={"transcript": transcript}
        )

    timed(upload)
    others = []
    with ThreadPoolExecutor(1) as pool:
        uploads = [pool.submit(timed, upload) for _ in range(REPEATS)]
        while not uploads[-1].done():
            others.append(timed(lambda: client.get("/healthz")))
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
    with tempfile.TemporaryDirectory() as folder:
        own = {f"ISOGLOSS_{name}": "" for name in ("DATABASE_URL", "PUBLIC_URL")}
        os.environ.update(own, ISOGLOSS_DATA_DIR=folder)
        headers = {"Authorization": f"Bearer {publish(Settings(), given.model)}"}
        command = [Path(sys.executable).with_name("isogloss"), "serve", "--port=0", "--no-worker"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                assert server.stdout
                site = server.stdout.readline().split()[2].rstrip(",")
                with httpx.Client(base_url=site, headers=headers, timeout=600) as client:
                    found = measure(client, wav.getvalue(), given.transcript)
            finally:
                server.terminate()
    print(json.dumps({"audio_seconds": round(audio.seconds, 1)} | found))


if __name__ == "__main__":
    main()
