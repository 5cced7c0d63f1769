"""Whatever shows an experiment's figures marks an erased speaker and a pretrained system."""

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


def test_two_experiments_side_by_side_mark_a_pretrained_system(client, settings, experiment):
    path = settings.data_dir / experiment.folder / "results.json"
    path.write_text(path.read_text().replace('"pretrained": false', '"pretrained": true'))
    page = client.get(f"/experiments/compare?first={experiment.id}&second={experiment.id}").text
    assert page.count('<span class="tag">pretrained</span>') == 3 and "may have heard" in page
