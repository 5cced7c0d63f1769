"""What a design will cost and give: minutes for each listener, and the listeners that it needs."""

import math
from collections import Counter
from dataclasses import dataclass

from app.studies.design.schema import Design
from app.studies.plan import ClipPlan, conditions_each, repeats
from app.studies.tasks.registry import TASKS

SPEAKER_SHARE, LISTENER_SHARE = 0.15, 0.05
"""The parts of the answers' variance that are assumed to come from speakers and from listeners."""

_Z = 1.96
_ANSWER_SECONDS = 3.0
_QUESTIONNAIRE_SECONDS = 8.0
_CHECK_SECONDS = 8.0
_CONSENT_AND_VOLUME_SECONDS = 90.0
_HEADPHONE_SECONDS = 70.0


@dataclass(frozen=True)
class Forecast:
    design: Design
    plan: ClipPlan

    @property
    def minutes(self) -> int:
        """If each clip is played once, and each question takes a few seconds."""
        design, plan, task = self.design, self.plan, TASKS[self.design.task]
        lengths = [min(x.seconds or math.inf, plan.usual_seconds) for x in design.levels]
        trial = task.clips_per_trial * sum(lengths) / len(lengths) + task.clips_per_trial - 1
        trial += _ANSWER_SECONDS * len(task.questions(design))
        practice = Counter(plan.roles.values())["practice"] // task.clips_per_trial
        seconds = (
            _CONSENT_AND_VOLUME_SECONDS
            + _HEADPHONE_SECONDS * (design.quality.headphones != "off")
            + _QUESTIONNAIRE_SECONDS * len(design.questionnaire)
            + _CHECK_SECONDS * design.quality.attention_checks
            + (trial + _ANSWER_SECONDS) * practice
            + (trial + _ANSWER_SECONDS * len(design.clip_questions)) * plan.set_size
        )
        return math.ceil(seconds / 60)

    @property
    def narrowest(self) -> float:
        """The half-width, as a share, that the speakers leave however many people listen."""
        return _Z * TASKS[self.design.task].deviation * math.sqrt(SPEAKER_SHARE / self._speakers)

    def listeners_for(self, half_width: float) -> int | None:
        """For a 95% interval of each condition's mean. None if the speakers are too few for it."""
        if half_width <= self.narrowest:
            return None
        each = conditions_each(self.design)
        noise = (1 - SPEAKER_SHARE - LISTENER_SHARE) * each / self.plan.set_size
        variance = (_Z * TASKS[self.design.task].deviation) ** 2 * (LISTENER_SHARE + noise)
        groups = len(self.design.levels) // each
        return groups * max(math.ceil(variance / (half_width**2 - self.narrowest**2)), 3)

    @property
    def _speakers(self) -> float:
        """Their effective number, in which those whom everyone hears weigh more."""
        core, pool = (
            {candidate.speaker for candidate, its in self.plan.roles.items() if its == role}
            for role in ("core", "pool")
        )
        share = min(len(core) * repeats(self.design) / self.plan.set_size, 1) if pool else 1
        return 1 / (share**2 / max(len(core), 1) + (1 - share) ** 2 / max(len(pool), 1))
