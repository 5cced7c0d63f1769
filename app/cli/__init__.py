"""The `isogloss` command. Each command imports what it needs when it runs, so help is quick."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Any

import typer
from typer.core import TyperGroup

from app.cli import accounts, analyses, backup, corpus, diagnostics, imports, serve, study
from engine.core.errors import IsoglossError


class _Commands(TyperGroup):
    """Shows errors in the user's input or set-up as a message, without a traceback."""

    def invoke(self, ctx: Any) -> Any:
        atexit.register(gc.freeze)  # Skips the last collection: a quarter of a short command.
        if isinstance(sys.stdout, TextIOWrapper):  # A Windows pipe cannot encode every label.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, typer.Exit, typer.Abort):
            raise
        except (IsoglossError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None
        except Exception as error:
            from sqlalchemy.exc import OperationalError

            from app.platform.database import describe_outage

            if not isinstance(error, OperationalError):
                raise
            typer.echo(f"Error: {describe_outage(error)}", err=True)
            raise typer.Exit(1) from None


main = typer.Typer(
    cls=_Commands,
    help="Listeners and machines judge the same speech, side by side.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
main.command()(serve.demo)
main.command()(serve.serve)
main.command()(serve.worker)
main.add_typer(accounts.account, name="account")
main.add_typer(accounts.token, name="token")
main.add_typer(corpus.group, name="corpus")
main.add_typer(imports.experiment, name="experiment")
main.add_typer(imports.model, name="model")
main.add_typer(study.group, name="study")
main.command()(backup.backup)
main.command()(backup.restore)
main.command()(analyses.evaluate)
main.command()(analyses.train)
main.command()(analyses.classify)
main.command()(analyses.compare)
main.command()(corpus.align)
main.command()(diagnostics.doctor)
main.command()(diagnostics.bench)
