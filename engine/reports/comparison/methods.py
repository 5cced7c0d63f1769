"""The methods paragraph, written from what was actually run."""

from importlib.metadata import version

import numpy as np

from engine.comparison.panel import Panel
from engine.comparison.summary import repeated
from engine.core.wording import counted, listed
from engine.reports.captions import span, that_apply
from engine.reports.comparison.filters import Subset
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.omissions import Omissions


def methods_paragraph(subset: Subset, panel: Panel, omissions: Omissions) -> str:
    inputs, labels = subset.inputs, list(map(subset.inputs.name_of, panel.labels))
    separator = "; " if any("," in label for label in labels) else ", "
    sentences = [
        f"{counted(len(panel.listeners), 'listener')} gave "
        f"{counted(len(panel.judgements), 'judgement')} "
        f"({span(np.bincount(panel.listener).tolist())} each) of "
        f"{counted(len(panel.clips), 'clip')} from {counted(len(panel.speakers), 'speaker')}, "
        f"choosing among {len(labels)} labels ({separator.join(labels)})."
    ]
    if restrictions := subset.restrictions:
        sentences.append(f"The analysis is restricted to {listed(restrictions)}.")
    if panel.evidence.synthetic:
        sentences.append("The speech was synthetic.")
    sentences += [*inputs.task(panel.recordings), *omissions.sentences()]
    if subset.filters.experiment:
        outside = any(system.outside for system in panel.evidence.systems.values())
        which = "The systems that Isogloss trained" if outside else "The systems"
        sentences.append(f"{which} are those of {inputs.experiment}.")
    sentences += [
        *inputs.training,
        inputs.erasure_mark,
        *_machine(inputs, panel),
        *omissions.unanswered(),
        *repeated(panel),
        *inputs.warnings,
        *_statistics(panel),
        f"The analysis was made with Isogloss {version('isogloss')}.",
    ]
    return " ".join(filter(None, sentences))


def _machine(inputs: ComparisonInputs, panel: Panel) -> list[str]:
    systems, machine = panel.evidence.systems, panel.evidence.machine
    pretrained = [name for name, system in systems.items() if system.pretrained]
    text = [name for name, system in systems.items() if system.text]
    custom = [name for name, system in systems.items() if system.custom]
    outside = [name for name, system in systems.items() if system.outside]
    chosen_blind = inputs.training and machine == inputs.evidence.machine and machine not in outside
    chosen = ", which was chosen without the test speakers" if chosen_blind else ""
    sentences = {
        f"The scores of {listed(outside)} were made outside Isogloss, which has no record of the "
        "training data, of whether it includes these speakers, or of the audio scored.": outside,
        f"The researcher's own code was used in {listed(custom)}.": custom,
        f"A pretrained encoder, whose training data may include these speakers, was used by "
        f"{listed(pretrained)}.": pretrained,
        f"A transcript was given to {listed(text)}.": text,
        f"Listeners are compared with {machine}{chosen}, on the clips that both judged.": machine,
    }
    return that_apply(sentences)


def _statistics(panel: Panel) -> list[str]:
    machine, has_intervals = panel.evidence.machine, panel.people.clusters.enough
    system_has_intervals = machine and panel.systems[machine].clusters.enough
    sentences = {
        "Differences in accuracy are paired by clip, with every clip weighted equally. Error "
        "consistency is Cohen's κ of right and wrong answers (Geirhos et al., 2020), pooled over "
        "judgements.": machine,
        "Agreement is Krippendorff's α for nominal data.": len(set(panel.item)) < len(panel.item),
        "Intervals are 95% intervals from a two-way jackknife over speakers and listeners (over "
        "speakers alone for systems), in Wilson's form for proportions.": has_intervals,
        "Systems have 95% intervals from a jackknife over speakers, in Wilson's form. There are "
        "too few listeners for theirs.": system_has_intervals and not has_intervals,
    }
    return that_apply(sentences)
