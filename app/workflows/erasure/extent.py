"""Finds what deleting a corpus or erasing a speaker would remove, and what it would leave."""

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
from app.experiments.audio_matching import imports_sharing_audio
from app.experiments.erasure import SpeakerUse, use_of, without_names
from app.experiments.orm import Experiment, StoredModel
from app.platform.refusals import NotFoundError
from app.platform.settings import Settings
from app.studies.orm import StoredClip, Study


@dataclass(frozen=True)
class ErasureExtent:
    """Everything that was made from some of a corpus's recordings."""

    recordings: list[StoredRecording]
    clips: list[StoredClip]
    studies: list[Study]
    experiments: list[Experiment]
    """For a speaker, only the experiments with a model that was trained on them."""
    models: list[StoredModel]
    """For a speaker, only the models that were trained on them."""
    other_corpora: list[StoredCorpus]
    """Corpora that have a copy of the same audio."""
    uploads: list[Upload]
    """Uploads that hold the same audio and have not been imported."""
    unchecked_uploads: list[Upload]
    """Uploads that have not been read in full, and so may hold the same audio."""
    uses: Mapping[Experiment, SpeakerUse] = field(default_factory=dict)
    """How each finished experiment used the speaker."""
    running: list[Experiment] = field(default_factory=list)
    affected: AffectedComparisons = field(default_factory=AffectedComparisons)

    @property
    def only_tested(self) -> list[Experiment]:
        return [experiment for experiment, use in self.uses.items() if use.only_tested]

    @property
    def comparisons(self) -> list[StoredComparison]:
        return self.affected.reduced + self.affected.deleted

    def narrow(
        self, uses: Mapping[Experiment, SpeakerUse], affected: AffectedComparisons
    ) -> "ErasureExtent":
        """Keep only the experiments and models that were trained on the speaker."""
        trained_final = {experiment.id for experiment, use in uses.items() if use.trained_final}
        return replace(
            self,
            experiments=[experiment for experiment, use in uses.items() if use.trained],
            models=[model for model in self.models if model.experiment_id in trained_final],
            uses=uses,
            affected=affected,
        )

    def redact(self, message: str) -> str:
        """Remove the names of these recordings and their speakers from a note or an error."""
        recordings = self.recordings
        return without_names(message, (r.name for r in recordings), {r.speaker for r in recordings})


def find_extent(
    db: Session, settings: Settings, corpus: StoredCorpus, speaker: str | None = None
) -> ErasureExtent:
    """What erasing the whole corpus, or one speaker, affects.

    It lists all the corpus's experiments. `narrow` keeps those that were trained on the speaker.
    """
    is_erased = StoredRecording.corpus_id == corpus.id
    recordings = recordings_of(db, corpus.id)
    imports = [experiment.id for experiment in imports_sharing_audio(db, recordings)]
    if speaker is not None:
        recordings = [recording for recording in recordings if recording.speaker == speaker]
        if not recordings:
            raise NotFoundError(f"The corpus has no speaker {speaker!r}.")
        is_erased &= StoredRecording.speaker == speaker
    clips = list(db.scalars(select(StoredClip).join(StoredRecording).where(is_erased)))
    studies = db.scalars(select(Study).filter_by(corpus_id=corpus.id).order_by(Study.id))
    study_ids = {clip.study_id for clip in clips}
    uses_audio = (Experiment.corpus_id == corpus.id) | Experiment.id.in_(imports)
    experiments = list(db.scalars(select(Experiment).where(uses_audio).order_by(Experiment.id)))
    copies = select(StoredRecording.corpus_id).where(
        StoredRecording.digest.in_(select(StoredRecording.digest).where(is_erased)),
        StoredRecording.corpus_id != corpus.id,
    )
    waiting, digests = uploads.waiting(db), {recording.digest for recording in recordings}
    holding = [upload for upload in waiting if uploads.holds_any(settings, upload, digests)]
    return ErasureExtent(
        recordings=recordings,
        clips=[clip for clip in clips if clip.role != "babble"],
        studies=[study for study in studies if speaker is None or study.id in study_ids],
        experiments=experiments,
        models=list(db.scalars(select(StoredModel).join(Experiment).where(uses_audio))),
        other_corpora=list(db.scalars(select(StoredCorpus).where(StoredCorpus.id.in_(copies)))),
        uploads=holding,
        unchecked_uploads=[
            upload for upload in waiting if upload.has_unread_audio and upload not in holding
        ],
        running=[experiment for experiment in experiments if experiment.job.active],
    )


def speaker_extent(
    db: Session, settings: Settings, corpus: StoredCorpus, speaker: str
) -> ErasureExtent:
    extent = find_extent(db, settings, corpus, speaker)
    recordings = extent.recordings
    finished = [experiment for experiment in extent.experiments if experiment.folder]
    uses = {experiment: use_of(experiment, settings, recordings) for experiment in finished}
    return extent.narrow(uses, affected_comparisons(db, partial(without_speaker, recordings)))
