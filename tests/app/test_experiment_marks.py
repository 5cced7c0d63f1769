"""Whatever shows an experiment's figures says that a speaker has since been erased."""

import html


def test_the_mark_is_on_the_report_its_files_and_the_comparison(client, api, db, experiment):
    here = f"/experiments/{experiment.id}"

    def shown():
        files = ("systems.csv", "by-label.tex", "accuracy.svg", "confusion-1.svg")
        replies = [
            api.get(f"/api/v1{here}/report.html"),
            client.get(f"/experiments/compare?first={experiment.id}&second={experiment.id}"),
            *(client.get(f"{here}/files/{name}") for name in files),
        ]
        return [html.unescape(reply.raise_for_status().text) for reply in replies]

    assert not any("erased" in text for text in shown())
    experiment.erased_test_speakers = 1
    db.commit()
    *whole, plot, matrix = shown()
    assert all(experiment.erasure_mark in text for text in whole)
    assert all("1 test speaker" in text and "erased" in text for text in (plot, matrix))
