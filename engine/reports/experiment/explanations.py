"""The section of an experiment's report that says what sets labels apart."""

from dataclasses import replace

from engine.experiments.results import Results, TellingWord
from engine.reports.captions import caption
from engine.reports.exhibits import (
    Exhibit,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)
from engine.reports.experiment.vowels import vowel_section

_PAIRS_SHOWN, _WORDS_SHOWN = 3, 6


def explanations(results: Results) -> Section | None:
    pairs = ReportTable(
        "vowel-pairs",
        "Vowel pairs",
        caption(
            "Each compares a label's speakers with all the others. The effect is Cohen's d of the "
            "distance between the two vowels. These are the largest of many pairs, so some of "
            "their size is chance.",
            _support(results, "both vowels, among the label's speakers and among the others"),
        ),
        [
            ReportColumn("Label"),
            ReportColumn("In these speakers"),
            ReportColumn("Effect", "number"),
            ReportColumn("Speakers", "count"),
            ReportColumn("Other speakers", "count"),
        ],
        [
            ReportRow(
                [label, pair.text, pair.effect, pair.speakers, pair.other_speakers],
                style="" if number else "ruled",
            )
            for label, cues in results.explanations.items()
            for number, pair in enumerate(cues.vowel_pairs[:_PAIRS_SHOWN])
        ],
    )
    words = ReportTable(
        "words",
        "Telling words",
        caption(
            "Each word's share of the evidence for the label, on speakers who were held out.",
            _support(results, "the word, and n counts them"),
        ),
        [ReportColumn("Label"), ReportColumn("Speakers", "count"), ReportColumn("Words")],
        [
            ReportRow([label, cues.speakers, ", ".join(map(_word, cues.words[:_WORDS_SHOWN]))])
            for label, cues in results.explanations.items()
            if cues.words
        ],
    )
    tables: list[Exhibit] = [table for table in (pairs, words) if not table.empty]
    section = vowel_section(results, Section("explanations", "What sets each label apart"))
    section = replace(section, exhibits=[*section.exhibits, *tables])
    return section if section.exhibits or section.text else None


def _support(results: Results, what: str) -> str:
    if all(cues.speakers is not None for cues in results.explanations.values()):
        return f"At least half of the speakers said {what}."
    return "This experiment did not count the speakers behind each, who may be few. A new one does."


def _word(word: TellingWord) -> str:
    count = f", n = {word.speakers:,}" if word.speakers is not None else ""
    return f"{word.word} ({word.weight:.0%}{count})"
