"""Tables and figures, described once and then set as a page, a report, CSV, LaTeX, SVG or PDF."""
