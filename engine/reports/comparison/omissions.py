"""The listeners, judgements and clips that a comparison leaves out, counted under its filters."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.comparison.panel import Panel
from engine.comparison.summary import unpaired
from engine.core.wording import counted, listed
from engine.reports.captions import that_apply
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ComparisonInputs


@dataclass(frozen=True)
class Flagged:
    listeners: int
    """How many listeners have only flagged judgements."""
    judgements: int
    other_judgements: int
    """The flagged judgements of listeners who have usable ones too."""
    reasons: list[str]


@dataclass(frozen=True)
class Omissions:
    inputs: ComparisonInputs
    filters: Filters
    panel: Panel

    @cached_property
    def flagged(self) -> Flagged:
        """Counted after the filters of group, condition and sex."""
        everyone = self.filters.model_copy(update={"listeners": "all"})
        judgements = everyone.apply(self.inputs.evidence).judgements
        usable = {row.listener for row in judgements if not row.excluded}
        flagged = [row.listener for row in judgements if row.excluded]
        wholly = [listener for listener in flagged if listener not in usable]
        known = self.inputs.participants
        reasons = (reason for name in set(flagged) & known.keys() for reason in known[name].flags)
        return Flagged(len(set(wholly)), len(wholly), len(flagged) - len(wholly), _kinds(reasons))

    def unanswered(self) -> list[str]:
        """Sentences on the systems that did not answer every clip that listeners judged."""
        panel, judged = self.panel, len(self.panel.judged_recordings)
        systems = defaultdict(list)
        for name in sorted(panel.systems, key=lambda name: name != panel.evidence.machine):
            if (answered := panel.answered(name)) < judged:
                systems[answered].append(name)
        if not systems:
            return []
        shares = (
            f"{listed(names)} answered {answered:,} of {judged:,}"
            for answered, names in systems.items()
        )
        return [f"Of the clips that listeners judged, {'; '.join(shares)}.", *unpaired(panel)]

    def notes(self) -> list[str]:
        """A sentence on flagged judgements, to go under the headline."""
        flagged, parts = self.flagged, []
        if self.filters.listeners != "usable":
            return []
        if flagged.listeners:
            details = "; ".join([counted(flagged.judgements, "judgement"), *flagged.reasons])
            parts.append(f"{counted(flagged.listeners, 'listener')} ({details})")
        if flagged.other_judgements:
            whose = " of other listeners" if parts else ", and no listener"
            parts.append(counted(flagged.other_judgements, "judgement") + whose)
        return [f"Flagged and left out: {' and '.join(parts)}."] if parts else []

    def sentences(self) -> list[str]:
        """Sentences on everything that was left out, for the methods paragraph."""
        return [*self._dropouts(), *self.inputs.erasures, *self._skipped_rows(), *self._flags()]

    def _dropouts(self) -> list[str]:
        clips, (filters, on_clips) = (
            self.inputs.evidence.clips,
            self.filters.split(self.inputs.evidence),
        )
        admitted = [
            person
            for person in self.inputs.participants.values()
            if filters.admits_listener(person.condition, person.groups)
            and (person.flags or filters.listeners != "flagged")
        ]
        screened = sum(person.screened_out for person in admitted)
        silent = sum(not (person.screened_out or person.judged) for person in admitted)
        skipped = sum(
            recording in self.panel.scored and on_clips.admits_clip(clips[recording])
            for person in admitted
            if filters.admits_flag(bool(person.flags))
            for recording in person.skipped
        )
        sentences = {
            f"The sound checks screened out {counted(screened, 'listener')}.": screened,
            f"{counted(silent, 'listener')} consented but left no judgement.": silent,
            f"Listeners skipped {skipped:,} of {skipped + len(self.panel.judgements):,} test clips "
            "as inaudible, and those are not counted.": skipped,
        }
        return that_apply(sentences)

    def _skipped_rows(self) -> list[str]:
        evidence = self.inputs.evidence
        rows = [
            f"Of the rows in the results, {count:,} {_were(count)} skipped because {why}."
            for why, count in evidence.skipped_rows.items()
        ]
        judgements = [
            f"Of the whole table's judgements, {count:,} {_were(count)} left out because {why}."
            for why, count in evidence.left_out.items()
        ]
        return rows + judgements

    def _flags(self) -> list[str]:
        flagged, sentences = self.flagged, []
        reasons = f" ({'; '.join(flagged.reasons)})" if flagged.reasons else ""
        if self.filters.listeners == "flagged":
            return [f"Listeners were flagged for these reasons{reasons}."] if reasons else []
        fate = "left out" if self.filters.listeners == "usable" else "kept"
        if flagged.listeners:
            listeners = counted(flagged.listeners, "listener")
            sentences.append(f"The flagged judgements of {listeners}{reasons} were {fate}.")
        if count := flagged.other_judgements:
            sentences.append(
                f"{counted(count, 'flagged judgement')} {_were(count)} {fate}, from listeners "
                "whose other judgements are counted."
            )
        if not sentences and fate == "kept":
            return ["Flagged judgements would have been kept, but there were none."]
        return sentences


def _were(count: int) -> str:
    return "was" if count == 1 else "were"


def _kinds(reasons: Iterable[str]) -> list[str]:
    """The distinct reasons for exclusion, without their counts or a researcher's notes."""
    kinds = (re.sub(r"\d+ of \d+", "too many", reason) for reason in reasons)
    return sorted({re.sub(r"(?s)^researcher:.*", "flagged by a researcher", k) for k in kinds})
