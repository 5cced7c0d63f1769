"""How often the comparison's 95% intervals hold the truth, in simulated studies.

    python -m benchmarks.interval_coverage --studies 1000

Speakers differ in difficulty and listeners in skill, both drawn afresh for each study. The truth
is each statistic's value in one enormous study. Two simpler intervals for the listeners' accuracy
are measured too: one that takes judgements as independent, and a bootstrap that draws speakers
and listeners with replacement.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from engine.comparison import accuracy, agreement, confidence
from engine.comparison.evidence import Clip, Evidence, Judgement, Score, SystemScores
from engine.comparison.jackknife import EstimateDict, balanced_mean, mean
from engine.comparison.panel import Panel
from engine.scoring.intervals import wilson


@dataclass(frozen=True)
class Setting:
    labels: int
    speakers: int
    listeners: int
    each: int
    """Clips for each listener."""
    core: int = 0
    """Of which everyone hears this many."""
    clips_a_speaker: int = 1
    skill: float = 1.5
    """How far the true label stands out, in standard deviations of a judgement's noise."""
    speaker_spread: float = 0.8
    listener_spread: float = 0.5


SETTINGS = {
    "As the thesis: 14 labels, 280 speakers, 24 × 20 clips": Setting(14, 280, 24, 20, skill=2),
    "6 labels, 198 speakers, 200 × 40, 8 in common": Setting(6, 198, 200, 40, core=8),
    "2 labels, 40 speakers of 4 clips, 30 × 20": Setting(2, 40, 30, 20, clips_a_speaker=4),
    "3 labels, 18 speakers, 6 × 18": Setting(3, 18, 6, 18),
    "All alike: 4 labels, 60 speakers, 30 × 20": Setting(
        4, 60, 30, 20, speaker_spread=0, listener_spread=0
    ),
}


def simulate(setting: Setting, rng: np.random.Generator) -> Evidence:
    """Each side answers the label with the most noisy evidence. Hard speakers are hard for both."""
    labels = [f"label-{number}" for number in range(setting.labels)]
    speaker = np.arange(setting.speakers * setting.clips_a_speaker) % setting.speakers
    truth = speaker % setting.labels
    ease = setting.speaker_spread * rng.normal(size=setting.speakers)[speaker]

    def heard(clips: np.ndarray, signal: np.ndarray) -> np.ndarray:
        evidence = rng.normal(size=(len(clips), setting.labels))
        evidence[np.arange(len(clips)), truth[clips]] += setting.skill + signal
        return evidence

    rest, own = len(speaker) - setting.core, setting.each - setting.core
    deck = setting.core + rng.permutation(rest)
    judgements = []
    for listener in range(setting.listeners):
        clips = np.append(np.arange(setting.core), deck[(listener * own + np.arange(own)) % rest])
        if (listener + 1) * own % rest < own:
            deck = rng.permutation(deck)
        evidence = heard(clips, ease[clips] + setting.listener_spread * rng.normal())
        margins = np.diff(np.sort(evidence)[:, -2:])[:, 0]
        ratings = np.minimum(5, 1 + np.floor(1.5 * margins))
        judgements += [
            Judgement(f"L{listener}", f"r{clip}", labels[answer], rating)
            for clip, answer, rating in zip(
                clips.tolist(), evidence.argmax(axis=1).tolist(), ratings.tolist(), strict=True
            )
        ]
    shares = np.exp(setting.skill * heard(np.arange(len(speaker)), 0.3 + 0.6 * ease))
    scores = {
        f"r{clip}": Score(labels[row.argmax()], (row / row.sum()).tolist())
        for clip, row in enumerate(shares)
    }
    clips = {f"r{i}": Clip(f"s{speaker[i]}", labels[truth[i]]) for i in range(len(speaker))}
    return Evidence(labels, clips, judgements, {"machine": SystemScores(scores)}, "machine")


def estimates(evidence: Evidence) -> dict[str, EstimateDict]:
    panel = Panel(evidence)
    people, machine = panel.people, panel.systems["machine"]
    detections = {
        "Listeners' EER": confidence.listeners_detection(
            people, panel.column(lambda each: each.confidence)
        ),
        "Machine's EER": confidence.machine_detection(machine, panel.probabilities("machine")),
    }
    return {
        "Listeners' accuracy": mean(people.right, people.clusters).proportion(),
        "Listeners' UAR": balanced_mean(people.right, people.truth, people.clusters).proportion(),
        "Machine's accuracy": mean(machine.right, machine.clusters).proportion(),
        "Machine minus listeners": accuracy.advantage(panel, machine),
        "Error consistency": agreement.error_consistency(panel, machine),
        "Between listeners": agreement.listener_consistency(panel),
        "Alpha": agreement.krippendorff_alpha(panel),
        "Listeners' d′": accuracy.sensitivity(people, 0)["d_prime"],
        **{k: {"value": v["eer"], "interval": v["eer_interval"]} for k, v in detections.items()},
    }


def simpler(evidence: Evidence, rng: np.random.Generator) -> dict[str, list[float]]:
    people = Panel(evidence).people
    speakers, listeners = people.clusters.counts
    sums = np.zeros((2, speakers, listeners))
    for total, terms in zip(sums, (people.right, 1), strict=True):
        np.add.at(total, tuple(people.clusters.groupings[:2]), terms)
    rows, columns = (rng.multinomial(n, [1 / n] * n, 500) for n in (speakers, listeners))
    right, count = ((rows.astype(float) @ sums) * columns).sum(axis=2)
    return {
        "as if independent": wilson(people.right.mean(), len(people)),
        "plain bootstrap of both": np.percentile(right / count, [2.5, 97.5]).tolist(),
    }


def coverage(setting: Setting, studies: int, *, population: int) -> dict[str, float]:
    """The share of intervals that hold the truth, found with `population` speakers."""
    rng = np.random.default_rng(0)
    enormous = replace(
        setting, speakers=population, listeners=population, each=4, core=0, clips_a_speaker=1
    )
    truths = {name: found["value"] for name, found in estimates(simulate(enormous, rng)).items()}
    held = defaultdict(list)
    for _ in range(studies):
        evidence = simulate(setting, rng)
        for name, found in estimates(evidence).items():
            if interval := found["interval"]:
                held[name].append(interval[0] <= truths[name] <= interval[1])
        for name, (low, high) in simpler(evidence, rng).items():
            held[f"Accuracy, {name}"].append(low <= truths["Listeners' accuracy"] <= high)
    return {name: float(np.mean(hits)) for name, hits in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    for title, setting in SETTINGS.items():
        print(title)
        for name, share in coverage(setting, studies, population=168_000).items():
            print(f"  {share:6.1%}  {name}", flush=True)


if __name__ == "__main__":
    main()
