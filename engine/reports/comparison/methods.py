"""The methods paragraph, filled in from what was really run."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from engine.comparison.panel import Panel
from engine.comparison.summary import repeated
from engine.core.wording import counted
from engine.reports.captions import listed, span, that_apply

if TYPE_CHECKING:
    from engine.reports.comparison.inputs import ComparisonInputs
    from engine.reports.comparison.report import ComparisonReport


def paragraph(comparison: "ComparisonReport") -> str:
    inputs, panel, labels = comparison.inputs, comparison.panel, comparison.labels
    sentences = [
        f"{counted(len(panel.listeners), 'listener')} gave "
        f"{counted(len(panel.judgements), 'judgement')} "
        f"({span(np.bincount(panel.listener).tolist())} each) of "
        f"{counted(len(panel.clips), 'clip')} from {counted(len(panel.speakers), 'speaker')}, "
        f"choosing among {len(labels)} labels ({_labels(labels)})."
    ]
    if restrictions := comparison.subset.restrictions:
        sentences.append(f"The analysis is restricted to {listed(restrictions)}.")
    if panel.evidence.synthetic:
        sentences.append("The speech was synthetic.")
    sentences += [*inputs.task(panel.recordings), *comparison.omissions.sentences()]
    if comparison.filters.experiment:
        outside = any(system.outside for system in panel.evidence.systems.values())
        which = "The systems that Isogloss trained" if outside else "The systems"
        sentences.append(f"{which} are those of {inputs.experiment}.")
    sentences += [
        *inputs.training,
        inputs.erasure_mark,
        *_machine(inputs, panel),
        *comparison.omissions.unanswered(),
        *repeated(panel),
        *inputs.warnings,
        *_statistics(panel),
        f"The analysis was made with Isogloss {version('isogloss')}.",
    ]
    return " ".join(filter(None, sentences))


def _machine(inputs: "ComparisonInputs", panel: Panel) -> list[str]:
    systems, lead = panel.evidence.systems, panel.evidence.machine
    pretrained = [name for name, system in systems.items() if system.pretrained]
    text = [name for name, system in systems.items() if system.text]
    outside = [name for name, system in systems.items() if system.outside]
    blind = inputs.training and lead == inputs.evidence.machine and lead not in outside
    chosen = ", which was chosen without the test speakers" if blind else ""
    sentences = {
        f"The scores of {listed(outside)} were made outside Isogloss, which has no record of the "
        "training data, of whether it includes these speakers, or of the audio scored.": outside,
        f"A pretrained encoder, whose training data may include these speakers, was used by "
        f"{listed(pretrained)}.": pretrained,
        f"A transcript was given to {listed(text)}.": text,
        f"Listeners are compared with {lead}{chosen}, on the clips that both judged.": lead,
    }
    return that_apply(sentences)


def _statistics(panel: Panel) -> list[str]:
    lead, both = panel.evidence.machine, panel.people.clusters.enough
    sentences = {
        "Differences in accuracy are paired by clip, with every clip weighted equally. Error "
        "consistency is Cohen's κ of right and wrong answers (Geirhos et al., 2020), pooled over "
        "judgements.": lead,
        "Agreement is Krippendorff's α for nominal data.": len(set(panel.item)) < len(panel.item),
        "Intervals are 95% intervals from a two-way jackknife over speakers and listeners (over "
        "speakers alone for systems), in Wilson's form for proportions.": both,
        "Systems have 95% intervals from a jackknife over speakers, in Wilson's form. There are "
        "too few listeners for theirs.": lead and not both and panel.systems[lead].clusters.enough,
    }
    return that_apply(sentences)


def _labels(labels: Sequence[str]) -> str:
    return ("; " if any("," in label for label in labels) else ", ").join(labels)
