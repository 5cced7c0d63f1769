"""`isogloss serve`, `isogloss worker` and `isogloss demo`: the commands that keep running."""

from pathlib import Path
from typing import Annotated

import typer

from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any port that is free.")]


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="How many web processes to run.")] = 1,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave jobs to a separate `isogloss worker`.")
    ] = False,
) -> None:
    """Run the web application and its job worker."""
    from app.accounts import keys, service
    from app.platform.settings import Settings
    from app.server import startup
    from app.workflows.schema import open_database

    settings = Settings()
    with startup.bind_port(host, port) as listening:
        site = startup.site_of(listening, settings)
        with open_database(settings).session() as db:
            typer.echo(f"Serving at {site}, with data in {settings.data_dir}")
            if not service.anyone_can_sign_in(db):
                link = keys.sign_in_link(db, service.first(db), site)
                typer.echo(f"Researcher's sign-in link (works once): {link}")
        startup.serve(
            listening, settings, worker=not no_worker, processes=workers, log_requests=True
        )


def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 unless this host's worker is taking jobs.")
    ] = False,
) -> None:
    """Run the job worker alone, beside `isogloss serve --no-worker`."""
    from app.platform.jobs.heartbeat import STALE_SECONDS, is_beating
    from app.platform.logs import log_to_terminal
    from app.platform.settings import Settings

    settings = Settings()
    if check:
        if not is_beating(settings):
            raise IsoglossError(
                f"No worker on this host has polled its queues in {STALE_SECONDS} s."
            )
        return
    from app.workflows.worker import work

    log_to_terminal()
    typer.echo(f"Running jobs, with data in {settings.data_dir}")
    work(settings)


def demo(
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="MANIFEST", help="By default, a bundled corpus of synthetic speech."),
    ] = None,
    port: Port = 8000,
) -> None:
    """Import a corpus, evaluate a recogniser on it, open a listening study, and serve them."""
    from app.accounts import keys
    from app.accounts import service as accounts
    from app.platform.settings import Settings
    from app.server import startup
    from app.workflows.demo import service
    from app.workflows.schema import open_database

    settings = Settings()
    with startup.bind_port("127.0.0.1", port) as listening:
        database, site = open_database(settings), startup.site_of(listening, settings)
        with database.session() as db:
            with progress_bar() as progress:
                stored = service.ensure_corpus(db, settings, corpus, progress)
            speech = "synthetic speech" if stored.synthetic else "speech"
            typer.echo(f"Corpus:     {stored.name}, {len(stored.labels)} labels of {speech}")
            with progress_bar() as progress:
                experiment = service.ensure_experiment(database, db, stored, progress)
                service.publish(db, experiment)
            if headline := experiment.headline:
                typer.echo(
                    f"Experiment: {headline['best']} is right for {headline['accuracy']:.1%} of "
                    "recordings, on speakers that it was not trained on"
                )
            with progress_bar() as progress:
                study = service.ensure_study(database, db, experiment, progress)
            if (fuller := service.queue_fuller_experiment(db, study)) and not fuller.folder:
                typer.echo("Study:      open. Slower systems, ACCDIST among them, will join it")
            link = keys.sign_in_link(db, accounts.first(db), site)
        typer.echo(
            f"Data:       {settings.data_dir}\n\n"
            f"Listener's link:           {site}{study.path}\n"
            f"Researcher's sign-in link: {link}\n\n"
            "The sign-in link works once. Press Ctrl-C to stop."
        )
        startup.serve(listening, settings)
