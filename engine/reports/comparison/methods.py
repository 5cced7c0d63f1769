"""The methods paragraph, written from what was actually run."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from engine.comparison.curves import series_in
from engine.comparison.evidence import CLEAR_SUFFIX
from engine.comparison.panel import Panel
from engine.comparison.summary import repeated
from engine.core.wording import counted, listed
from engine.reports.captions import span, that_apply
from engine.reports.comparison.filters import Subset
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.omissions import Omissions


def methods_paragraph(
    subset: Subset, panel: Panel, omissions: Omissions, task: str, statistics: Sequence[str]
) -> str:
    """`task` says what listeners did, with {labels} for the labels' number and names."""
    inputs, labels = subset.inputs, list(map(subset.inputs.name_of, panel.labels))
    separator = "; " if any("," in label for label in labels) else ", "
    sentences = [
        f"{counted(len(panel.listeners), 'listener')} gave "
        f"{counted(len(panel.judgements), 'judgement')} "
        f"({span(np.bincount(panel.listener).tolist())} each) of "
        f"{counted(len(panel.clips), 'clip')} from {counted(len(panel.speakers), 'speaker')}, "
        + task.replace("{labels}", f"{len(labels)} labels ({separator.join(labels)})")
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
        *statistics,
        *_other_statistics(panel),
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
    return [*that_apply(sentences), *training_notes(panel)]


def training_notes(panel: Panel) -> list[str]:
    """Which speech the machine was trained on, where the clips were altered."""
    evidence = panel.evidence
    if not evidence.machine:
        return []
    name, machine = evidence.machine, evidence.systems[evidence.machine]
    twins = any(system.mismatched for system in evidence.systems.values())
    sentences = {
        f"The machine, {name}, was matched to the clips: trained under any change to their sound, "
        "and calibrated at any chosen length.": machine.matched,
        f"The systems whose names end in {CLEAR_SUFFIX} were trained on clear speech.": (
            machine.matched and twins
        ),
        f"The machine, {name}, was trained on clear speech, and was not matched to the clips' "
        "sound or length, which may put it at a disadvantage.": machine.mismatched,
    }
    return that_apply(sentences)


def identification_statistics(panel: Panel) -> list[str]:
    sentences = {
        "Differences in accuracy are paired by clip, with every clip weighted equally. Error "
        "consistency is Cohen's κ of right and wrong answers (Geirhos et al., 2020), pooled over "
        "judgements.": panel.evidence.machine,
        "Agreement is Krippendorff's α for nominal data.": len(set(panel.item)) < len(panel.item),
    }
    return [*that_apply(sentences), *curve_statistics(panel)]


def curve_statistics(panel: Panel) -> list[str]:
    levels = panel.evidence.levels if len(set(panel.level.tolist())) > 1 else []
    sentences = {
        "A condition's cost is the accuracy lost against the baseline condition, with each speaker "
        "and listener resampled in both at once.": levels,
        "A series' threshold is the value at which accuracy, made monotonic and interpolated, is "
        "halfway between guessing and the judge's own ceiling.": series_in(levels),
    }
    return that_apply(sentences)


def _other_statistics(panel: Panel) -> list[str]:
    machine, has_intervals = panel.evidence.machine, panel.clusters.enough
    system_has_intervals = machine and panel.systems[machine].clusters.enough
    rated = not panel.has_pairs and any(q.kind == "scale" for q in panel.evidence.questions)
    sentences = {
        "Agreement on ratings is Krippendorff's α for interval data.": rated,
        "Clips' mean ratings were correlated (Spearman's ρ) with a system's distance from a label, "
        "which is its log odds against that label.": rated and machine,
        "Intervals are 95% intervals from a two-way jackknife over speakers and listeners (over "
        "speakers alone for systems), in Wilson's form for proportions.": has_intervals,
        "Systems have 95% intervals from a jackknife over speakers, in Wilson's form. There are "
        "too few listeners for theirs.": system_has_intervals and not has_intervals,
    }
    return that_apply(sentences)
