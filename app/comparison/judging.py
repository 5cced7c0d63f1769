"""Score each of a study's clips as it is played, with a model that never heard its speaker."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.utils import gen_batches

from app.comparison.matched import MatchedTrainer, trained_under
from app.corpora.service import as_recording
from app.experiments.orm import Experiment
from app.experiments.service import folder_of, results_of
from app.platform.jobs.service import JobContext
from app.platform.settings import Settings
from app.studies.clip_maker import ClipMaker
from app.studies.clips import clip_audio
from app.studies.orm import ClipScore, StoredClip, Study
from engine.analysis.features import SpokenSeconds
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.conditions.condition import Condition
from engine.core.errors import IsoglossError
from engine.core.fingerprints import fingerprints
from engine.core.grouping import group_pairs
from engine.core.names import name_key
from engine.core.progress import Progress, part_of
from engine.core.wording import quoted
from engine.experiments.measuring import system_traits
from engine.experiments.results import FoldModel
from engine.training.feasibility import NoSystemError
from engine.training.model import MIN_SECONDS, Model

_BATCH = 8
"""How many clips are held in memory and scored in parallel at one time."""
_HEARD = "the machine was trained on audio of the same speaker"
_SAME_NAME = "the machine was trained on a speaker of the same name"
_UNKNOWN_LABEL = "the machine was not trained on that label"
_NO_SPEECH = "no speech was found"
_NO_ANSWER = "none of the machine's systems could use the speech"


@dataclass
class ClipScorer:
    """Gathers one experiment's scores of a study's clips, and what the comparison says of them."""

    work: JobContext
    experiment: Experiment
    study: Study
    shares_audio: bool
    """Whether the experiment is an import that shares any audio with the study's corpus."""
    scores: list[ClipScore] = field(default_factory=list)
    _unscored: dict[str, str] = field(default_factory=dict)
    _namesakes: list[int] = field(default_factory=list)

    @property
    def labels(self) -> Sequence[str]:
        """The labels that listeners are offered. The machine chooses among the same ones."""
        return self.study.labels

    def score(
        self, clips: Sequence[StoredClip], models: Mapping[str, FoldModel], progress: Progress
    ) -> dict[str, Any]:
        """`models` is by speaker. Fill `scores`, and return the scoring's `about`."""
        by_file = defaultdict(list)
        for clip in clips:
            if fold := models.get(clip.recording.speaker):
                by_file[fold.file, fold.fold].append(clip)
            else:
                by_name = self.experiment.imported and not self.shares_audio
                self._unscored[str(clip.id)] = _SAME_NAME if by_name else _HEARD
        model, trained_on = None, []
        for (file, number), assigned in by_file.items():
            model = self._load(file)
            trained_on.append((len(model.heard_audio), len(model.heard_speakers)))
            for rows in gen_batches(len(assigned), _BATCH):
                done = len({*self._unscored, *(str(score.clip_id) for score in self.scores)})
                progress("Scoring the clips as they are played", done / len(clips))
                self._score_batch(model, number, assigned[rows])
        about = self._describe(model) | {"unscored": self._unscored}
        if self.experiment.imported and model:
            about["imported"] = {
                "trained_on": trained_on,
                "synthetic": model.synthetic,
                "labels": list(model.labels),
                "not_offered": [x for x in self.labels if x not in self._offered(model).values()],
                "namesakes": self._namesakes,
                "shares_audio": self.shares_audio,
            }
        return about

    def add_matched(
        self,
        clips: Sequence[StoredClip],
        trainer: MatchedTrainer,
        maker: ClipMaker,
        best: str,
        progress: Progress,
    ) -> dict[str, Any]:
        """Score the clips again with matched models, and return what the `about` gains."""
        design, scores, lost = self.study.design, {x.clip_id: x for x in self.scores}, []
        by_condition = group_pairs((clip.condition, clip) for clip in clips if clip.id in scores)
        levels = [level for level in design.levels if level.name in by_condition]
        left_out: dict[str, list[str]] = {}
        for step, level in enumerate(levels):
            group = by_condition[level.name]
            if (condition := trained_under(design, level, group)).is_clear:
                for clip in group:
                    scores[clip.id].matched = scores[clip.id].probabilities
                continue
            rendering = replace(maker.renderings[level.name], condition=condition)
            title = (
                f"Training under “{level.name}”: "
                if level.name
                else "Training to match the clips: "
            )
            speakers = {clip.recording.speaker for clip in group}
            try:
                for model, unheard in trainer.models(
                    rendering, speakers, part_of(progress, step, len(levels), title)
                ):
                    left_out[level.name] = list(model.about["left_out"])
                    held_out = [clip for clip in group if clip.recording.speaker in unheard]
                    for clip, systems in self._matched_answers(model, held_out, best):
                        scores[clip.id].matched = systems
            except NoSystemError:
                lost.append(level.name)
        matched = any(score.matched for score in self.scores)
        return {"matched": matched, "unmatched": lost, "left_out": left_out}

    def _matched_answers(
        self, model: Model, clips: Sequence[StoredClip], best: str
    ) -> Iterator[tuple[StoredClip, dict[str, Any]]]:
        """A matched model that has lost all but one system has no fusion, so that one stands in."""
        for first in range(0, len(clips), _BATCH):
            scheduler, played = self._played(batch := clips[first : first + _BATCH])
            with one_blas_thread():
                answers = model.probabilities(played, model.labels, scheduler)
            for clip, systems in zip(batch, answers, strict=True):
                yield clip, systems | ({best: systems[model.best]} if model.best in systems else {})

    def _played(self, clips: Sequence[StoredClip]) -> tuple[Scheduler, list[Speech]]:
        settings = self.work.settings
        conditions = {level.name: level for level in self.study.design.levels}
        runtime = settings.runtime()
        played = runtime.device.map(
            lambda x: as_played(settings, x, conditions[x.condition]), clips
        )
        return Scheduler(runtime), list(played)

    def _load(self, file: str) -> Model:
        if not (path := folder_of(self.experiment, self.work.settings) / file).is_file():
            raise IsoglossError(
                f"The experiment's model {path.name} is missing. Restore it from a backup, or "
                "run the experiment again."
            )
        return Model.load(path)

    def _offered(self, model: Model) -> dict[str, str]:
        """The study's labels by the model's spelling of them. Case does not matter."""
        spellings = {name_key(label): label for label in self.labels}
        offered = {x: spellings[name_key(x)] for x in model.labels if name_key(x) in spellings}
        if len(offered) < 2:
            raise IsoglossError(
                f"The model's labels ({quoted(model.labels)}) and the study's "
                f"({quoted(self.labels)}) have fewer than two in common."
            )
        return offered

    def _score_batch(self, model: Model, fold: int, clips: Sequence[StoredClip]) -> None:
        offered, spoken, (scheduler, played) = self._offered(model), {}, self._played(clips)
        for clip, speech in zip(clips, played, strict=True):
            if clip.recording.label not in offered.values():
                self._unscored[str(clip.id)] = _UNKNOWN_LABEL
            elif scheduler.get(SpokenSeconds(), speech) < MIN_SECONDS:
                self._unscored[str(clip.id)] = _NO_SPEECH
            else:
                spoken[clip] = speech
        with one_blas_thread():
            answers = model.probabilities(list(spoken.values()), list(offered), scheduler)
        reads_text = any(traits.get("text") for traits in model.about["traits"].values())
        for clip, systems in zip(spoken, answers, strict=True):
            recording = clip.recording
            if not systems:
                self._unscored[str(clip.id)] = _NO_ANSWER
            elif fingerprints([recording.speaker])[0] in model.heard_speakers:
                self._namesakes.append(clip.id)
            score = ClipScore(clip_id=clip.id, fold=fold)
            score.with_text = reads_text and bool(recording.transcript or recording.alignment)
            score.probabilities = {
                system: {offered[label]: p for label, p in probabilities.items()}
                for system, probabilities in systems.items()
            }
            self.scores.append(score)

    def _describe(self, model: Model | None) -> dict[str, Any]:
        """The systems' traits and how they were trained. `model` is any that scored a clip."""
        experiment, protocol = self.experiment, ""
        if not experiment.model_only:
            results = results_of(experiment, self.work.settings)
            best, protocol = results.best, results.protocol.description
            traits = {name: dict(system) for name, system in results.systems.items()}
        elif model:
            names = (*model.scorers, *model.back_end.groups)
            best, traits = model.best, {name: system_traits(model, name) for name in names}
        else:
            best, traits = "", {}
        systems = model.about["recipe"]["systems"] if model else {}
        ran = [settings for name, settings in systems.items() if name in traits]
        return {
            "best": best,
            "systems": {
                name: {"pretrained": system["pretrained"], "text": system["text"]}
                for name, system in traits.items()
            },
            "encoders": sorted(
                {system["encoder"]["model"] for system in ran if "encoder" in system}
            ),
            "recipe": model.about["recipe"]["name"] if model else experiment.recipe,
            "protocol": protocol,
            "seed": model.about["seed"] if model else experiment.seed,
        }


def as_played(settings: Settings, clip: StoredClip, condition: Condition) -> Speech:
    """The samples that listeners hear, with the corpus's text for just that span."""
    recording = Speech.of_recording(as_recording(clip.recording, settings))
    origin = recording.cut(clip.start, clip.start + clip.seconds)
    return origin.played(clip_audio(settings, clip), condition)
