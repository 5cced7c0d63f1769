"""Backing up, restoring and erasing. Erasures change the shared inputs, so they run last."""

from benchmarks.cases.registry import API, COMMAND, PAGES, case


@case("Back up", COMMAND, "recordings")
def back_up(bench):
    return bench.run("backup", bench.new_folder() / "backup.zip", data_dir=bench.installation)


@case("Restore", COMMAND, "recordings")
def restore(bench):
    archive = bench.new_folder() / "backup.zip"
    bench.run("backup", archive, data_dir=bench.installation)
    return bench.run("restore", archive)


@case("Erase a listener", PAGES, "listeners")
def erase_listener_by_form(bench):
    path = f"{_a_listener(bench)}/erase"
    return bench.researcher.measure(
        lambda: (bench.researcher.pages.get(path), bench.researcher.submit(path))
    )


@case("Erase a listener", API, "listeners")
def erase_listener_by_api(bench):
    path = _a_listener(bench)
    return bench.researcher.measure(lambda: bench.researcher.api.delete(path))


@case("Erase a speaker", PAGES, "recordings")
def erase_speaker_by_form(bench):
    path = f"/corpora/{bench.corpus_id}/erase?speaker={_a_speaker(bench)}"
    return bench.researcher.measure(
        lambda: (bench.researcher.pages.get(path), bench.researcher.submit(path))
    )


@case("Erase a speaker", API, "recordings")
def erase_speaker_by_api(bench):
    path = f"/corpora/{bench.corpus_id}/recordings?speaker={_a_speaker(bench)}"
    return bench.researcher.measure(lambda: bench.researcher.api.delete(path))


def _a_listener(bench):
    path = f"/studies/{bench.study['id']}/listeners"
    return f"{path}/{bench.researcher.api.get(path).json()['items'][0]['pseudonym']}"


def _a_speaker(bench):
    """One who is in a study, and in every experiment that the run has made on this corpus."""
    assert bench.study
    recordings = bench.researcher.api.get(f"/corpora/{bench.corpus_id}/recordings").json()
    return recordings["items"][0]["speaker"]
