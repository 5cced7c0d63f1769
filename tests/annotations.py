"""Writes annotations as Praat, ELAN and diarisation tools do. A tier is (start, end, label)s."""

from xml.sax.saxutils import escape, quoteattr

from praatio import textgrid


def write_grid(path, tiers, seconds):
    grid = textgrid.Textgrid(0, seconds)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, seconds))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
    return path


def write_elan(path, tiers, participants=None, header="", more=""):
    """Annotations have the ids `TIER-0`, `TIER-1` and so on, for `more` to refer to."""
    slots, body = [], []
    for name, intervals in tiers.items():
        participant = quoteattr((participants or {}).get(name, ""))
        body.append(f"<TIER TIER_ID={quoteattr(name)} PARTICIPANT={participant}>")
        for index, (start, end, label) in enumerate(intervals):
            slots += [start, end]
            body.append(
                f"<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID={quoteattr(f'{name}-{index}')} "
                f'TIME_SLOT_REF1="ts{len(slots) - 2}" TIME_SLOT_REF2="ts{len(slots) - 1}">'
                f"<ANNOTATION_VALUE>{escape(label)}</ANNOTATION_VALUE>"
                "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body.append("</TIER>")
    order = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{index}" TIME_VALUE="{round(1000 * time)}"/>'
        for index, time in enumerate(slots)
    )
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT FORMAT="3.0">\n'
        f'<HEADER TIME_UNITS="milliseconds">{header}</HEADER>\n<TIME_ORDER>{order}</TIME_ORDER>\n'
        + "\n".join(body)
        + f"{more}</ANNOTATION_DOCUMENT>\n",
        encoding="utf-8",
    )
    return path


def write_rttm(path, tiers, recording="talk"):
    path.write_text(
        "".join(
            f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {name} <NA> <NA>\n"
            for name, intervals in tiers.items()
            for start, end, _ in intervals
        )
    )
    return path
