"""What deleting a corpus or erasing a speaker takes with it, and what it leaves."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison.orm import StoredComparison
from app.comparison.uploads.erasure import AffectedComparisons, affected_comparisons
from app.comparison.uploads.row_removal import without_speaker
from app.corpora import uploads
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.corpora.service import recordings_of
from app.experiments.erasure import Use, use_of
from app.experiments.models.orm import StoredModel
from app.experiments.orm import Experiment
from app.platform.refusals import NotFoundError
from app.platform.settings import Settings
from app.studies.orm import StoredClip, Study
from engine.core.private_paths import without_folders


@dataclass(frozen=True)
class Reach:
    """All that was made from some of a corpus's recordings."""

    recordings: list[StoredRecording]
    clips: list[StoredClip]
    studies: list[Study]
    experiments: list[Experiment]
    """For a speaker, those with a model that was trained on them."""
    models: list[StoredModel]
    """For a speaker, those that were trained on them."""
    elsewhere: list[StoredCorpus]
    """Other corpora that have a copy of the same audio."""
    uploads: list[Upload]
    """Those that wait to be imported, and hold the same audio."""
    unchecked: list[Upload]
    """Those that have not been read in full, so may hold it."""
    uses: Mapping[Experiment, Use] = field(default_factory=dict)
    """What each finished experiment made of a speaker."""
    under_way: list[Experiment] = field(default_factory=list)
    tables: AffectedComparisons = field(default_factory=AffectedComparisons)

    @property
    def only_tested(self) -> list[Experiment]:
        return [experiment for experiment, use in self.uses.items() if use.only_tested]

    @property
    def comparisons(self) -> list[StoredComparison]:
        return self.tables.reduced + self.tables.deleted

    def narrowed(self, uses: Mapping[Experiment, Use], tables: AffectedComparisons) -> "Reach":
        """To the experiments and models that used the speaker."""
        trained_final = {experiment.id for experiment, use in uses.items() if use.trained_final}
        return replace(
            self,
            experiments=[experiment for experiment, use in uses.items() if use.trained],
            models=[model for model in self.models if model.experiment_id in trained_final],
            uses=uses,
            tables=tables,
        )

    def unnamed(self, message: str) -> str:
        """A note or an error, without the names of these recordings and their speakers."""
        names = {name for r in self.recordings for name in (r.name, repr(r.speaker))}
        names |= set(map(without_folders, names))
        for name in sorted((name for name in names if name in message), key=len, reverse=True):
            message = re.sub(rf"(?<![\w/.-]){re.escape(name)}(?![\w/-])", "(erased)", message)
        return message


def reach(
    db: Session, settings: Settings, corpus: StoredCorpus, speaker: str | None = None
) -> Reach:
    """Of the whole corpus, or of one speaker. It has every experiment until it is narrowed."""
    chosen = StoredRecording.corpus_id == corpus.id
    recordings = recordings_of(db, corpus.id)
    if speaker is not None:
        recordings = [recording for recording in recordings if recording.speaker == speaker]
        if not recordings:
            raise NotFoundError(f"The corpus has no speaker {speaker!r}.")
        chosen &= StoredRecording.speaker == speaker
    clips = list(db.scalars(select(StoredClip).join(StoredRecording).where(chosen)))
    studies = db.scalars(select(Study).filter_by(corpus_id=corpus.id).order_by(Study.id))
    playing = {clip.study_id for clip in clips}
    ours = Experiment.corpus_id == corpus.id
    experiments = list(db.scalars(select(Experiment).where(ours).order_by(Experiment.id)))
    copies = select(StoredRecording.corpus_id).where(
        StoredRecording.digest.in_(select(StoredRecording.digest).where(chosen)),
        StoredRecording.corpus_id != corpus.id,
    )
    waiting, digests = uploads.waiting(db), {recording.digest for recording in recordings}
    holding = [upload for upload in waiting if uploads.holds_any(settings, upload, digests)]
    return Reach(
        recordings=recordings,
        clips=clips,
        studies=[study for study in studies if speaker is None or study.id in playing],
        experiments=experiments,
        models=list(db.scalars(select(StoredModel).join(Experiment).where(ours))),
        elsewhere=list(db.scalars(select(StoredCorpus).where(StoredCorpus.id.in_(copies)))),
        uploads=holding,
        unchecked=[
            upload for upload in waiting if upload.has_unread_audio and upload not in holding
        ],
        under_way=[experiment for experiment in experiments if experiment.job.active],
    )


def reach_of_speaker(db: Session, settings: Settings, corpus: StoredCorpus, speaker: str) -> Reach:
    found = reach(db, settings, corpus, speaker)
    return found.narrowed(
        {e: use_of(e, settings, found.recordings) for e in found.experiments if e.folder},
        affected_comparisons(db, partial(without_speaker, found.recordings)),
    )
