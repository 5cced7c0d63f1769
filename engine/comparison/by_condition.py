"""A comparison split by condition."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from engine.comparison.curves import Outcomes, curve
from engine.comparison.evidence import Evidence
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array
from engine.core.grouping import group_pairs

MOST_CONDITIONS = 30


def condition_panels(evidence: Evidence) -> dict[str, Panel]:
    """By the clips' conditions or, if they have none, by the judgements' own.

    Where the machine scored nothing under a condition, the listeners' judgements still count.
    """
    rows = group_pairs(
        (evidence.clips[row.recording].condition or row.condition, row)
        for row in evidence.judgements
    )
    names = [level.name for level in evidence.levels] or sorted(rows.keys() - {""})
    scores = evidence.systems[evidence.machine].scores if evidence.machine else {}
    panels = {}
    for name in filter(rows.__contains__, names if len(names) <= MOST_CONDITIONS else ()):
        machine = evidence.machine if any(row.recording in scores for row in rows[name]) else None
        panels[name] = Panel(replace(evidence, judgements=rows[name], machine=machine))
    return panels


def identification_curves(evidence: Evidence, panels: dict[str, Panel]) -> dict[str, Any] | None:
    if not (panel := joined(evidence, panels)):
        return None
    return curves_of(panel, panel.people, panel.systems, panel.level)


def joined(evidence: Evidence, panels: dict[str, Panel]) -> Panel | None:
    """One panel of all that those count, if they are of two or more of the clips' conditions."""
    if not evidence.levels or len(panels) < 2:
        return None
    judgements = [row for panel in panels.values() for row in panel.judgements]
    return Panel(replace(evidence, judgements=judgements, machine=None))


def curves_of(
    panel: Panel, people: Answers, systems: Mapping[str, Answers], level: Array
) -> dict[str, Any]:
    """`level` holds the condition of each value of the answers' `clip`."""

    def curve_of(answers: Answers) -> dict[str, Any]:
        weights = 1 / np.bincount(answers.clip)[answers.clip]
        columns = level[answers.clip], answers.truth, answers.right, weights
        return curve(Outcomes(*columns, answers.clusters), panel.evidence.levels)

    by_system = {name: curve_of(answers) for name, answers in systems.items()}
    return {"listeners": curve_of(people), "systems": by_system}
