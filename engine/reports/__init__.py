"""Tables and figures, described once and rendered as HTML, CSV, LaTeX, SVG or PDF."""
