"""How a corpus's speakers and speech are spread over its labels."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from app.corpora.orm import StoredRecording
from engine.corpus.recording import Recording


def balance(recordings: Iterable[Recording | StoredRecording]) -> list[dict[str, Any]]:
    by_label = defaultdict(list)
    for recording in recordings:
        if recording.label:
            by_label[recording.label].append(recording)
    return [
        {
            "label": label,
            "speakers": len({r.speaker for r in group}),
            "female": len({r.speaker for r in group if r.sex == "female"}),
            "male": len({r.speaker for r in group if r.sex == "male"}),
            "recordings": len(group),
            "seconds": sum(r.seconds for r in group),
        }
        for label, group in sorted(by_label.items())
    ]
