from dataclasses import replace

from app.corpora.importing import import_corpus
from app.corpora.service import recordings_of
from tests.annotations import write_grid

ADVICE = "Import this corpus again"


def test_only_a_corpus_whose_symbols_were_changed_is_to_be_imported_again(
    client, db, settings, small_corpus, tmp_path
):
    def grid(path, name, symbols):
        phones = [(n / 10, (n + 1) / 10, symbol) for n, symbol in enumerate(symbols.split())]
        return write_grid(path, {"words": [(0, 0.3, "cat")], name: phones}, 1)

    def page(stored_by_first_release=None):
        first, *rest = small_corpus.recordings[:3]
        aligned = replace(first, alignment=grid(tmp_path / "a.TextGrid", "MAU", "k { t"))
        stored = import_corpus(
            db, settings, replace(small_corpus, recordings=(aligned, *rest)), "A"
        )
        (file,) = (row.alignment for row in recordings_of(db, stored.id) if row.alignment)
        if stored_by_first_release:
            grid(settings.data_dir / file, "phones", stored_by_first_release)
        return client.get(f"/corpora/{stored.id}").raise_for_status().text

    assert ADVICE not in page() and ADVICE not in page("K AE T")
    mangled = page("K { T")
    assert ADVICE in mangled and "not in ARPAbet" in mangled and "accents" not in mangled
