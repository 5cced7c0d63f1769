"""`isogloss account` and `isogloss token`: sign-in links and API tokens, for the operator."""

from typing import Annotated

import typer

from app.cli.options import ServerPort, open_session

account = typer.Typer(help="Researchers' accounts.", no_args_is_help=True)
token = typer.Typer(help="Tokens for the API.", no_args_is_help=True)


@account.command()
def link(
    name: Annotated[str | None, typer.Argument(help="By default, the oldest account.")] = None,
    port: ServerPort = 8000,
) -> None:
    """Print a one-time link that signs a researcher in, and cancel their earlier links."""
    from app.accounts import keys, service

    with open_session() as (db, settings):
        typer.echo(keys.sign_in_link(db, service.named(db, name), settings.site(port)))


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="What the token is for.")],
    researcher: Annotated[
        str | None, typer.Option(help="Its owner. By default, the oldest account.")
    ] = None,
) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    from app.accounts import keys, service

    with open_session() as (db, _):
        typer.echo(keys.create_token(db, service.named(db, researcher), name))
