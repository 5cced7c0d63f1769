"""`isogloss serve` and `isogloss worker`."""

from typing import Annotated

import typer

from engine.core.errors import IsoglossError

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
