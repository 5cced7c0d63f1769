"""Reads a table of scores and a table of judgements, as people save them, into `Evidence`.

An *export* is judgements as another tool saves them. `exports.py` takes it through these steps:
`export_files` opens it, `reshaping` finds its columns, `trials` picks out the judgements,
`questions` looks for what the user must decide, and `judgement_table` parses the rows.
"""
