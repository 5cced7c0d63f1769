"""Align a corpus's transcripts with its audio, and write them as Praat TextGrids."""

import re
from collections.abc import Sequence
from pathlib import Path

from engine.analysis.phones.alignment import Aligner
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.runtime import Runtime
from engine.core.progress import Progress
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import write_beside_audio


def write_textgrids(
    recordings: Sequence[Recording],
    aligner: Aligner,
    *,
    out: Path,
    runtime: Runtime,
    progress: Progress,
) -> list[str]:
    """Returns a message for each recording that could not be aligned."""
    speech = [Speech.of_recording(recording) for recording in recordings]
    out.mkdir(parents=True, exist_ok=True)
    alignments = runtime.device.map(lambda item: Scheduler(runtime).get(aligner, item), speech)
    problems, taken = [], set[str]()
    for done, (recording, alignment) in enumerate(zip(recordings, alignments, strict=True), 1):
        progress("Aligning", done / len(recordings))
        if not (alignment.words or alignment.phones):
            problems.append(f"{recording.id}: {alignment.problem or 'It has no transcript.'}")
            continue
        # The audio file's own name comes first: Praat pairs a TextGrid with the sound of that name.
        safe_id, digest = re.sub(r"[^\w.-]+", "_", recording.id), recording.digest
        names = (recording.path.stem, safe_id, digest, f"{digest}-{done}")
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        write_beside_audio(out / f"{name}.TextGrid", alignment, recording)
    return problems
