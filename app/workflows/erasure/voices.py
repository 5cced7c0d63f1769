"""Takes an erased speaker out of studies' babble, and their names out of designs."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.platform import storage
from app.platform.database import lock
from app.platform.settings import Settings
from app.studies.clip_maker import ClipMaker, new_clip_path
from app.studies.clips import babble_of, clips_of
from app.studies.design.schema import Design
from app.studies.orm import StoredClip, Study
from engine.core.files import write_durably
from engine.core.names import column_key, name_key


class BabbleRemaker:
    """Makes each babble clip again without the speaker, in a new file beside the old one."""

    def __init__(
        self,
        db: Session,
        settings: Settings,
        erasure: storage.Erasure,
        recordings: Sequence[StoredRecording],
    ) -> None:
        self._db, self._settings, self._erasure = db, settings, erasure
        self._erased = [recording.id for recording in recordings]
        self._files: dict[tuple[int, ...], str] = {}

    def prepare(self) -> dict[StoredClip, str]:
        """Each affected clip's new file. Calling it before any lock is taken does the slow part."""
        db, files = self._db, dict[StoredClip, str]()
        in_babble = select(StoredClip.study_id).filter_by(role="babble")
        in_babble = in_babble.where(StoredClip.recording_id.in_(self._erased))
        for study in db.scalars(select(Study).where(Study.id.in_(in_babble))).all():
            if study.folder and study.rate:
                files |= self._remake(study, study.folder, study.rate)
        return files

    def switch(self) -> None:
        """Point the clips at their new files. The caller commits."""
        files = self.prepare()
        self._erasure.remove(clip.file for clip in files)
        for clip, file in files.items():
            clip.file = file

    def _remake(self, study: Study, folder: str, rate: int) -> dict[StoredClip, str]:
        settings, design = self._settings, study.design
        voices = [row for row in babble_of(self._db, study.id) if row.id not in self._erased]
        maker = ClipMaker(settings, design, rate, voices)
        affected = {level.name for level in design.levels if level.has_babble}
        clips = [clip for clip in clips_of(self._db, study) if clip.condition in affected]
        keys = {clip: (clip.id, *(row.id for row in voices)) for clip in clips}
        paths = {
            clip: new_clip_path(settings.data_dir / folder)
            for clip, key in keys.items()
            if key not in self._files
        }
        names = {keys[clip]: storage.relative_path(settings, path) for clip, path in paths.items()}
        self._erasure.remove(names.values())  # Any that no row comes to refer to.
        for clip, path in paths.items():
            write_durably(path, maker.wav_again(clip))
        self._files |= names
        return {clip: self._files[key] for clip, key in keys.items()}


def forget_names(db: Session, recordings: Sequence[StoredRecording]) -> None:
    """Remove the speaker and their recordings from the lists in designs. The caller commits."""
    for study in db.scalars(select(Study).filter_by(corpus_id=recordings[0].corpus_id)).all():
        if _without(study.design, recordings) != study.design:
            lock(db, study)
            study.design_json = _without(study.design, recordings).model_dump_json()


def _without(design: Design, recordings: Sequence[StoredRecording]) -> Design:
    names, speaker = {name_key(row.name) for row in recordings}, name_key(recordings[0].speaker)
    dropped = [name for name in design.clips.dropped if name_key(name) not in names]
    rows = dict(design.clips.rows)
    for column in [column for column in rows if column_key(column) == "speaker"]:
        # With no value left, the design would play everyone.
        rows[column] = [x for x in rows[column] if name_key(x) != speaker] or ["(erased)"]
    clips = design.clips.model_copy(update={"dropped": dropped, "rows": rows})
    return design.model_copy(update={"clips": clips})
