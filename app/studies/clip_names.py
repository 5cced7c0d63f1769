"""The file names of exported clips, and finding the clip that such a name refers to.

A clip's file is named after its recording, as judgements.csv names it, with the extension .wav.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence

from app.studies.orm import StoredClip
from engine.comparison.reading.recordings import RecordingIndex
from engine.core.names import name_key
from engine.corpus.paths import AUDIO_TYPES

_EXTENSION = re.compile(rf"\.({AUDIO_TYPES})$", re.IGNORECASE)
_ILLEGAL_ON_WINDOWS = re.compile(r'(?i)[\x00-\x1f:*?"<>|]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))')
_MAX_NAME_BYTES = 200


def file_names(clips: Sequence[StoredClip]) -> dict[StoredClip, str]:
    """A relative path for each clip. Clips that would share one get their id added to it."""
    names = [clip.recording.name for clip in clips]
    absolute = [posixpath.dirname(name) for name in names if name.startswith("/")]
    shared = posixpath.join(posixpath.commonpath(absolute), "") if absolute else ""
    stems = [_portable(_EXTENSION.sub("", name.removeprefix(shared))) for name in names]
    uses = Counter(map(name_key, stems))
    return {
        clip: f"{stem}.wav" if stem and uses[name_key(stem)] == 1 else f"{stem}~{clip.id}.wav"
        for clip, stem in zip(clips, stems, strict=True)
    }


def _portable(path: str) -> str:
    """A path that any file system accepts, and that cannot leave the folder it is put in."""
    parts = (_ILLEGAL_ON_WINDOWS.sub("_", part) for part in re.split(r"[/\\]", path))
    parts = (part.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip(". ") for part in parts)
    return "/".join(filter(None, parts))


def clip_finder(clips: Sequence[StoredClip]) -> Callable[[str], StoredClip]:
    """Finds a clip by its recording's name or its file's, with or without folders and extension."""
    by_recording = {clip.recording.name: clip for clip in clips}
    by_file = {name: clip for clip, name in file_names(clips).items()}
    match_file, match_recording = RecordingIndex(by_file).find, RecordingIndex(by_recording).find

    def find(text: str) -> StoredClip:
        if text not in by_recording and (file := match_file(text)):
            return by_file[file]
        if recording := match_recording(text):
            return by_recording[recording]
        raise ValueError(f"{text[:80]!r} is not one of the clips in the study's clips.csv")

    return find
