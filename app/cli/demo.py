"""`isogloss demo`: a working installation, with a corpus, an experiment and a study."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.serve import Port
from app.platform.resources import DEMO_CORPUS
from engine.core.progress_bar import progress_bar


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
                stored = service.ensure_corpus(db, settings, corpus or DEMO_CORPUS, progress)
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
            link = keys.sign_in_link(db, accounts.first(db), site)
        typer.echo(
            f"Data:       {settings.data_dir}\n\n"
            f"Listener's link:           {site}{study.path}\n"
            f"Researcher's sign-in link: {link}\n\n"
            "The sign-in link works once. Press Ctrl-C to stop."
        )
        startup.serve(listening, settings)
