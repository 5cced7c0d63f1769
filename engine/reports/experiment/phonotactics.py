"""The phonotactic systems by recogniser and n-gram order, as in tables 10.1 and 10.2."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import fmean

from engine.core.wording import listed
from engine.experiments.results import Results
from engine.reports.captions import caption
from engine.reports.exhibits import Cell, ReportColumn, ReportRow, ReportTable, Section
from engine.reports.experiment.cells import estimate, intervals_note, tested
from engine.reports.marks import marked
from engine.scoring.performance import Performance

_MEASURES = {"eer": "EER", "accuracy": "Accuracy"}
_FUSED = "Fused"


def phonotactics(results: Results) -> Section | None:
    if not (recognisers := _recognisers(results)):
        return None
    orders = sorted({order for by_order in recognisers.values() for order in by_order})
    shown, on_cuts = [_dimensions(results, recognisers, orders)], []
    grid = _Grid.of(results, recognisers, orders)
    if len(recognisers) > 1 or results.recipe.get("fusions"):
        shown += grid.tables("phonotactic", results.systems, "recording", "")
        for number, (seconds, systems) in enumerate(results.cuts.items(), 1):
            name, where = f"phonotactic-cuts-{number}", f", on cuts of {seconds} s"
            on_cuts += grid.tables(name, systems, "cut", where)
    more = "On fixed-length cuts", on_cuts
    return Section("phonotactics", "Phonotactic systems", shown, more=more)


def _recognisers(results: Results) -> dict[str, dict[int, str]]:
    """Each recogniser's system of each order. Systems share one if they are named NAME-ORDER."""
    recognisers: dict[str, dict[int, str]] = {}
    for name, vectors in results.ngram_dimensions.items():
        if name in results.systems:
            stem = name.removesuffix(f"-{vectors.order}")
            pattern = name if stem == name else f"{stem}-N"
            heading = marked(f"{pattern}: {vectors.tokeniser}", dict(results.systems[name]))
            recognisers.setdefault(heading, {})[vectors.order] = name
    return recognisers


def _dimensions(
    results: Results, recognisers: Mapping[str, Mapping[int, str]], orders: list[int]
) -> ReportTable:
    means = {name: round(fmean(d.by_fold)) for name, d in results.ngram_dimensions.items()}
    return ReportTable(
        "ngram-dimensions",
        "Dimensions of the n-gram vectors",
        caption(
            "The n-grams that occurred in the training speech, with a pause as a token.",
            "Each is a mean over the folds." if results.protocol.folds > 1 else "",
        ),
        [ReportColumn("Recogniser"), *(ReportColumn(f"{n}-gram", "count") for n in orders)],
        [
            ReportRow([heading, *(means.get(by_order.get(order, "")) for order in orders)])
            for heading, by_order in recognisers.items()
        ],
    )


@dataclass(frozen=True)
class _Grid:
    """The system in each cell. A row is an order, and a column a recogniser."""

    labels: list[str]
    columns: list[str]
    rows: dict[str, list[str | None]]
    fusions: list[str]
    """Those in its last row and last column."""

    @classmethod
    def of(
        cls, results: Results, recognisers: Mapping[str, Mapping[int, str]], orders: list[int]
    ) -> "_Grid":
        """A margin holds the largest fusion within its row or column, the recipe's own first."""
        named = results.recipe.get("fusions", ())
        members = {name: {*s.members} for name, s in results.systems.items() if s.members}

        def within(systems: Collection[str | None]) -> str | None:
            inside = (name for name in members if members[name] <= {*systems})
            return max(inside, key=lambda name: (name in named, len(members[name])), default=None)

        rows = {f"{n}-gram": [column.get(n) for column in recognisers.values()] for n in orders}
        rows[_FUSED] = [within(column.values()) for column in recognisers.values()]
        margin = [within(row) for row in rows.values()]
        # As in the thesis, the corner fuses what the recognisers' own fusions take.
        taken = {system for name in rows[_FUSED] if name for system in members[name]}
        margin[-1] = within(taken or results.ngram_dimensions)
        rows = {name: [*row, end] for (name, row), end in zip(rows.items(), margin, strict=True)}
        fusions = list(dict.fromkeys(filter(None, [*margin[:-1], *rows[_FUSED]])))
        return cls(results.labels, [*recognisers, _FUSED], rows, fusions)

    def tables(
        self, name: str, systems: Mapping[str, Performance], noun: str, where: str
    ) -> list[ReportTable]:
        def cell(system: str | None, measure: str) -> Cell:
            return estimate(systems[system], measure) if system and system in systems else None

        present = [systems[s] for row in self.rows.values() for s in row if s and s in systems]
        if not present:
            return []
        fullest = max(present, key=lambda system: system.recordings)
        all_alike = all(system.recordings == fullest.recordings for system in present)
        tables = []
        for measure, title in _MEASURES.items():
            rows = [
                ReportRow(
                    [heading, *(cell(system, measure) for system in row)],
                    style="ruled" if heading == _FUSED else "",
                )
                for heading, row in self.rows.items()
            ]
            note = caption(
                f"Tested on {'' if all_alike else 'up to '}{tested(fullest, self.labels, noun)}.",
                f"Fused cells, in reading order: {listed(self.fusions)}." if self.fusions else "",
                intervals_note(rows),
            )
            columns = [ReportColumn("Order"), *(ReportColumn(c, "percent") for c in self.columns)]
            heading = f"{title} by recogniser and order{where}"
            tables.append(ReportTable(f"{name}-{measure}", heading, note, columns, rows))
        return tables
