"""The sections of an experiment's report that set its systems beside one another."""

from typing import Any

from engine.core.wording import percent
from engine.experiments.publishing import controls
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.drawing import INK, MACHINE, QUIET, RULE, SERIES
from engine.reports.exhibits import (
    Estimate,
    Exhibit,
    Matrix,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)
from engine.reports.marks import MARKS, best_unaided, marked, marks, stated
from engine.reports.measures import COUNT_COLUMNS, counts, intervals_note, measure, tested
from engine.reports.plots import Curve, Dot

_LEAST_IN_A_BIN = 5


def unaided_sentence(name: str, accuracy: Estimate) -> str:
    return f"Without a pretrained encoder, {name} scores {stated(accuracy)}."


def ranking(results: dict[str, Any]) -> Section:
    systems, best = results["systems"], results["best"]
    chance, basis = systems[best]["chance"], tested(systems[best], results["labels"])
    text = [
        f"The trained model answers with {best}, which was chosen without the test speakers. On "
        f"{basis}, its accuracy is {stated(measure(systems[best], 'accuracy'))}; always giving the "
        f"commonest label would score {percent(chance['accuracy'])}."
    ]
    if unaided := best_unaided(systems):
        text.append(unaided_sentence(unaided, measure(systems[unaided], "accuracy")))
    dots = [
        Dot(marked(name, entry), measure(entry, "accuracy"), colour, entry["recordings"])
        for entries, colour in ((systems, MACHINE), (controls(results), QUIET))
        for name, entry in entries.items()
    ]
    plot = Plot(
        "accuracy",
        "Accuracy",
        caption(
            plots.lines_note(dot.estimate for dot in dots),
            "Chance is the share of the commonest label, and n counts recordings.",
        ),
        plots.dots(dots, "Accuracy, %", line=("chance", chance["accuracy"])),
    )
    shown = [_every_measure(results), plot, *_fusion(results), *_left_out(results)]
    return Section("systems", "Systems", shown, text)


def _every_measure(results: dict[str, Any]) -> ReportTable:
    systems, best = results["systems"], results["systems"][results["best"]]
    rows = [
        ReportRow(
            [name, *_measures(entry)], marks(entry), "strong" if name == results["best"] else ""
        )
        for name, entry in systems.items()
    ]
    rows += [
        ReportRow([name, *_measures(entry)], style="" if number else "ruled")
        for number, (name, entry) in enumerate(controls(results).items())
    ]
    guessing = [0.5, 0.5, 0.5, 1, 1] if best["labels_tested"] > 1 else [None] * 5
    chance = ["chance", best["chance"]["accuracy"], best["chance"]["uar"], *guessing, *counts(best)]
    undefined = any(entry["uar"] is None for entry in (systems | controls(results)).values())
    return ReportTable(
        "systems",
        "Identification, detection and calibration",
        caption(
            f"Tested on {tested(best, results['labels'])}.",
            intervals_note(rows),
            "UAR is the mean recall of the labels that were tested. EER is the equal error rate "
            "under one threshold, and average EER under one for each label. For EER, Cavg and Cllr "
            "lower is better; a Cllr near its minimum means well-calibrated probabilities.",
            "A dash marks what the recordings of one label cannot show." if undefined else "",
            MARKS if any(row.tags for row in rows) else "",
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


def confusions(results: dict[str, Any]) -> Section:
    entries = results["systems"] | controls(results)
    matrices = {
        name: Matrix(
            f"confusion-{number}",
            marked(name, entry),
            "Counts of recordings. The stronger a cell's colour, the larger its share of the row.",
            results["labels"],
            entry["confusion"],
            list(map(sum, entry["confusion"])),
            system=marked(name, entry),
        )
        for number, (name, entry) in enumerate(entries.items(), start=1)
    }
    first = matrices.pop(results["best"])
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
            ReportRow([label, own["recordings"], own["recall"], own["eer"], own.get("speakers")])
            for label, own in entries[results["best"]]["by_label"].items()
        ],
        system=first.system,
    )
    others = "The other systems' matrices", [*matrices.values()]
    return Section("confusions", "Confusions", [first, by_label], more=others)


def detection(results: dict[str, Any]) -> Section | None:
    """None where only one label was tested."""
    drawn = [plot for plot in (_det(results), _calibration(results)) if not plot.empty]
    return Section("detection", "Detection and calibration", drawn) if drawn else None


def _det(results: dict[str, Any]) -> Plot:
    systems, best = results["systems"], results["best"]
    leading = [best, best_unaided(systems), *(name for name in systems if "fused" in name)]
    named = list(dict.fromkeys(filter(None, [*leading, *(systems if len(systems) <= 6 else ())])))
    colours = dict(zip(named, SERIES, strict=False))
    control_colours = dict(zip(controls(results), (QUIET, INK), strict=False))
    colours |= control_colours
    curves = [
        Curve(
            marked(name, entry) if name in colours else "other systems",
            entry["det"]["false_alarm"],
            entry["det"]["miss"],
            colours.get(name, RULE),
            dashed=name in control_colours,
            count=entry["recordings"] if name in colours else None,
        )
        for name, entry in (systems | controls(results)).items()
        if entry["det"]
    ]
    return Plot(
        "det",
        "Detection error trade-off",
        "Each of n recordings is tried against every label. Nearer the lower left is better, and a "
        "curve crosses the diagonal at its equal error rate. A system with almost no errors lies "
        "outside the axes.",
        plots.det(curves),
    )


def _calibration(results: dict[str, Any]) -> Plot:
    best = results["systems"][results["best"]]
    name, bins = marked(results["best"], best), best["calibration"]
    filled = [each for each in bins if each["recordings"] >= _LEAST_IN_A_BIN] or bins
    sizes = [each["recordings"] for each in filled]
    x, y = ([each[key] for each in filled] for key in ("confidence", "accuracy"))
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


def _measures(entry: dict[str, Any]) -> list[Any]:
    shares = [measure(entry, name) for name in ("accuracy", "uar", "eer")]
    costs = [entry["average_eer"], entry["cavg"], measure(entry, "cllr"), entry["min_cllr"]]
    return [*shares, *costs, *counts(entry)]


def _fusion(results: dict[str, Any]) -> list[Exhibit]:
    rows = []
    for name, gain in (results.get("fusion_gain") or {}).items():
        change = Estimate(gain["accuracy"]["difference"], gain["accuracy"]["interval"])
        # A fusion scores whatever its member does, so the member's recordings are those of both.
        rows.append(
            ReportRow([name, gain["member"], change, *counts(results["systems"][gain["member"]])])
        )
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


def _left_out(results: dict[str, Any]) -> list[Exhibit]:
    rows = [ReportRow([name, why]) for name, why in results["left_out"].items()]
    columns = [ReportColumn("System"), ReportColumn("Why")]
    return [ReportTable("left-out", "Left out", "", columns, rows)] if rows else []
