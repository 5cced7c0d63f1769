"""The sections of an experiment's report that compare its systems."""

from engine.core.wording import percent
from engine.experiments.results import Results
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.drawing import INK, MACHINE, QUIET, RULE, SERIES
from engine.reports.exhibits import (
    Cell,
    Estimate,
    Exhibit,
    Matrix,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)
from engine.reports.experiment.cells import (
    COUNT_COLUMNS,
    counts,
    estimate,
    intervals_note,
    tested,
)
from engine.reports.marks import best_without_encoder, marked, marks, marks_note, stated
from engine.reports.plots import Curve, Dot
from engine.scoring.performance import Performance

_MIN_RECORDINGS_IN_BIN = 5


def ranking(results: Results) -> Section:
    systems, best = results.systems, results.best
    chance, basis = systems[best].chance, tested(systems[best], results.labels)
    text = [
        f"The trained model answers with {best}, which was chosen without the test speakers. On "
        f"{basis}, its accuracy is {stated(estimate(systems[best], 'accuracy'))}; always giving "
        f"the commonest label would score {percent(chance.accuracy)}."
    ]
    if unaided := _best_without_encoder(results):
        accuracy = stated(estimate(systems[unaided], "accuracy"))
        text.append(f"Without a pretrained encoder, {unaided} scores {accuracy}.")
    dots = [
        Dot(marked(name, dict(system)), estimate(system, "accuracy"), colour, system.recordings)
        for name, system in results.systems_and_controls.items()
        for colour in [MACHINE if name in systems else QUIET]
    ]
    plot = Plot(
        "accuracy",
        "Accuracy",
        caption(
            plots.lines_note(dot.estimate for dot in dots),
            "Chance is the share of the commonest label, and n counts recordings.",
        ),
        plots.dots(dots, "Accuracy, %", line=("chance", chance.accuracy)),
    )
    shown = [_measures_table(results), plot, *_fusion(results), *_members(results)]
    shown += _left_out(results)
    return Section("systems", "Systems", shown, text)


def _best_without_encoder(results: Results) -> str | None:
    return best_without_encoder({name: dict(system) for name, system in results.systems.items()})


def _measures_table(results: Results) -> ReportTable:
    systems, best = results.systems, results.best_system
    rows = [
        ReportRow(
            [name, *_measures(system)],
            marks(dict(system)),
            "strong" if name == results.best else "",
        )
        for name, system in systems.items()
    ]
    rows += [
        ReportRow([name, *_measures(system)], style="" if number else "ruled")
        for number, (name, system) in enumerate(results.controls.items())
    ]
    guessing = [0.5, 0.5, 0.5, 1, 1] if best.labels_tested > 1 else [None] * 5
    chance = ["chance", best.chance.accuracy, best.chance.uar, *guessing, *counts(best)]
    undefined = any(system.uar is None for system in results.systems_and_controls.values())
    return ReportTable(
        "systems",
        "Identification, detection and calibration",
        caption(
            f"Tested on {tested(best, results.labels)}.",
            intervals_note(rows),
            "UAR is the mean recall of the labels that were tested. EER is the equal error rate "
            "under one threshold, and average EER under one for each label. For EER, Cavg and Cllr "
            "lower is better; a Cllr near its minimum means well-calibrated probabilities.",
            "A dash marks what the recordings of one label cannot show." if undefined else "",
            marks_note(rows),
        ),
        [
            ReportColumn("System"),
            *(ReportColumn(name, "percent") for name in ("Accuracy", "UAR", "EER", "Average EER")),
            ReportColumn("Cavg", "percent"),
            *(ReportColumn(name, "number") for name in ("Cllr", "Minimum Cllr")),
            *COUNT_COLUMNS,
        ],
        [*rows, ReportRow(chance, style="faint")],
    )


def confusion_matrices(results: Results) -> dict[str, Matrix]:
    return {
        name: Matrix(
            f"confusion-{number}",
            marked(name, dict(system)),
            "Counts of recordings. The stronger a cell's colour, the larger its share of the row.",
            results.labels,
            system.confusion,
            list(map(sum, system.confusion)),
            system=marked(name, dict(system)),
        )
        for number, (name, system) in enumerate(results.systems_and_controls.items(), start=1)
    }


def confusions(results: Results) -> Section:
    matrices = confusion_matrices(results)
    first = matrices.pop(results.best)
    by_label = ReportTable(
        "by-label",
        f"Each label, by {first.system}",
        "Recall is the share of a label's recordings that were given that label.",
        [
            ReportColumn("Label"),
            ReportColumn("Recordings", "count"),
            *(ReportColumn(name, "percent") for name in ("Recall", "EER")),
            ReportColumn("Speakers", "count"),
        ],
        [
            ReportRow([label, row.recordings, row.recall, row.eer, row.speakers])
            for label, row in results.best_system.by_label.items()
        ],
        system=first.system,
    )
    others = "The other systems' matrices", [*matrices.values()]
    return Section("confusions", "Confusions", [first, by_label], more=others)


def detection(results: Results) -> Section | None:
    """None if only one label was tested."""
    drawn = [plot for plot in (_det(results), _calibration(results)) if not plot.empty]
    return Section("detection", "Detection and calibration", drawn) if drawn else None


def _det(results: Results) -> Plot:
    systems, best = results.systems, results.best
    fusions = [name for name in systems if "fused" in name and name not in _named_fusions(results)]
    leading = [best, _best_without_encoder(results), *fusions]
    named = list(dict.fromkeys(filter(None, [*leading, *(systems if len(systems) <= 6 else ())])))
    colours = dict(zip(named, SERIES, strict=False))
    control_colours = dict(zip(results.controls, (QUIET, INK), strict=False))
    colours |= control_colours
    curves = [
        Curve(
            marked(name, dict(system)) if name in colours else "other systems",
            system.det.false_alarm,
            system.det.miss,
            colours.get(name, RULE),
            dashed=name in control_colours,
            count=system.recordings if name in colours else None,
        )
        for name, system in results.systems_and_controls.items()
        if system.det
    ]
    return Plot(
        "det",
        "Detection error trade-off",
        "Each of n recordings is tried against every label. Nearer the lower left is better, and a "
        "curve crosses the diagonal at its equal error rate. A system with almost no errors lies "
        "outside the axes.",
        plots.det(curves),
    )


def _calibration(results: Results) -> Plot:
    best = results.best_system
    name, bins = marked(results.best, dict(best)), best.calibration
    filled = [group for group in bins if group.recordings >= _MIN_RECORDINGS_IN_BIN] or bins
    sizes = [group.recordings for group in filled]
    x, y = [group.confidence for group in filled], [group.accuracy for group in filled]
    curves = [Curve(name, x, y, MACHINE, count=sum(sizes))] if filled else []
    return Plot(
        "calibration",
        "Calibration",
        caption(
            "Answers are grouped by their probability, in tenths. Points below the diagonal are "
            "overconfident.",
            "Groups of fewer than five are not drawn." if len(filled) < len(bins) else "",
            f"From left to right, n = {', '.join(map(str, sizes))}.",
        ),
        plots.reliability(curves, "Probability of the answer, %", diagonal=True),
    )


def _measures(system: Performance) -> list[Cell]:
    shares = [estimate(system, name) for name in ("accuracy", "uar", "eer")]
    costs = [system.average_eer, system.cavg, estimate(system, "cllr"), system.min_cllr]
    return [*shares, *costs, *counts(system)]


def _fusion(results: Results) -> list[Exhibit]:
    rows = []
    for name, gain in results.fusion_gain.items():
        change = Estimate(gain.accuracy.difference, gain.accuracy.interval)
        # A fusion scores whatever its member does, so the member's recordings are those of both.
        rows.append(ReportRow([name, gain.member, change, *counts(results.systems[gain.member])]))
    intervals = intervals_note(rows)
    note = caption(
        "Each fusion's accuracy minus that of its best member, on the recordings that both scored.",
        intervals,
        "One that spans zero shows no clear gain or loss." if intervals else "",
    )
    columns = [
        ReportColumn("Fusion"),
        ReportColumn("Best member"),
        ReportColumn("Gain", "points"),
        *COUNT_COLUMNS,
    ]
    return [ReportTable("fusion", "What fusion adds", note, columns, rows)] if rows else []


def _named_fusions(results: Results) -> list[str]:
    return [name for name in results.recipe.get("fusions", ()) if name in results.systems]


def _members(results: Results) -> list[Exhibit]:
    members = {name: results.systems[name].members for name in _named_fusions(results)}
    rows = [ReportRow([name, ", ".join(systems)]) for name, systems in members.items()]
    columns = [ReportColumn("Fusion"), ReportColumn("Systems")]
    return [ReportTable("members", "The recipe's own fusions", "", columns, rows)] if rows else []


def _left_out(results: Results) -> list[Exhibit]:
    rows = [ReportRow([name, why]) for name, why in results.left_out.items()]
    columns = [ReportColumn("System"), ReportColumn("Why")]
    return [ReportTable("left-out", "Left out", "", columns, rows)] if rows else []
