"""`isogloss study`: make a listening study from a study file, run it and export it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import ServerPort, open_session
from app.platform.display_names import rows_named
from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar
from engine.core.wording import counted

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from app.platform.settings import Settings
    from app.studies.orm import Study

group = typer.Typer(help="Listening studies.", no_args_is_help=True)

StudyFile = Annotated[Path, typer.Argument(help="A study file, in TOML.")]
StudyNumber = Annotated[int, typer.Argument(help="The study's number, from `isogloss study list`.")]


@contextmanager
def _study(number: int) -> Iterator[tuple["Session", "Settings", "Study"]]:
    from app.platform.database import find
    from app.studies.orm import Study

    with open_session() as (db, settings):
        yield db, settings, find(db, Study, number)


@group.command()
def template(
    name: Annotated[str, typer.Argument(help="accent, two-groups, rating or same-different.")],
) -> None:
    """Print a template as a study file to start from."""
    from app.studies.design import files

    typer.echo(files.design_text(files.template_design(name)).encode(), nl=False)


@group.command()
def wording(
    language: Annotated[str, typer.Argument(help="en, de, fr, es, ar or zh.")] = "en",
) -> None:
    """Print every message that a listener can see, as a table for a study file."""
    from app.studies.design.files import wording_text
    from app.studies.design.wording import LANGUAGES, Wording

    if (code := language.strip().lower()) not in LANGUAGES:
        raise IsoglossError(
            f"There is no catalogue {language!r}. There are {', '.join(LANGUAGES)}."
        )
    typer.echo(wording_text(Wording(code)).encode(), nl=False)


@group.command()
def check(file: StudyFile) -> None:
    """Print a study file's full design, or every problem in the file."""
    from app.studies.design import files

    typer.echo(files.design_text(files.read_design(file)).encode(), nl=False)


@group.command()
def create(
    file: StudyFile,
    corpus: Annotated[str, typer.Option(help="An imported corpus's name or number.")],
    experiment: Annotated[
        int | None, typer.Option(help="By default, the corpus's latest finished experiment.")
    ] = None,
) -> None:
    """Make a draft, and print its number."""
    from sqlalchemy import select

    from app.corpora.orm import StoredCorpus
    from app.experiments.orm import Experiment
    from app.experiments.service import finished
    from app.platform.database import find
    from app.studies import service
    from app.studies.design import files

    design = files.read_design(file)
    with open_session() as (db, settings):
        corpora = db.scalars(select(StoredCorpus)).all()
        by_name = rows_named(corpora, corpus.strip())
        named = [other for other in corpora if other in by_name or str(other.id) == corpus.strip()]
        if len(named) != 1:
            known = "".join(f"\n{other.id:>4}  {other.name}" for other in corpora) or " none yet."
            raise IsoglossError(f"{corpus!r} does not name one corpus. There are:{known}")
        chosen = next(iter(finished(db, named[0].id)), None)
        if experiment is not None:
            chosen = find(db, Experiment, experiment)
        typer.echo(service.create(db, settings, named[0], design, chosen).id)


@group.command("list")
def list_studies() -> None:
    """List the studies and their progress."""
    from sqlalchemy import select

    from app.studies.listeners.service import progress_of
    from app.studies.orm import Study

    with open_session() as (db, _):
        for study in db.scalars(select(Study).order_by(Study.id)).all():
            progress = progress_of(db, study)
            typer.echo(
                f"{study.id:>4}  {study.status:<6}  {study.name}: {progress.complete:,} finished, "
                f"{progress.active:,} under way, {progress.flagged:,} flagged"
            )


@group.command("open")
def open_study(number: StudyNumber, port: ServerPort = 8000) -> None:
    """Make the clips, freeze the design, and print the listeners' link."""
    from app.studies.listeners import recruitment
    from app.workflows import scoring

    with _study(number) as (db, settings, study):
        with progress_bar() as progress:
            scoring.open_study(db, settings, study, progress)
        link = recruitment.entry_link(study, settings.site(port))
        typer.echo(link or f"Make its links with: isogloss study invite {number} --count N")


@group.command()
def invite(
    number: StudyNumber,
    count: Annotated[int, typer.Option(help="How many invitations to make.")] = 1,
    port: ServerPort = 8000,
) -> None:
    """Print new single-use links, one a line."""
    from app.studies.listeners import recruitment

    with _study(number) as (db, settings, study):
        for invitation in recruitment.invite(db, study, count):
            typer.echo(recruitment.invitation_link(study, invitation, settings.site(port)))


@group.command()
def uninvite(
    number: StudyNumber,
    invitations: Annotated[
        list[int] | None, typer.Argument(help="The invitations' numbers.", show_default=False)
    ] = None,
    unused: Annotated[
        bool, typer.Option("--unused", help="Cancel every unused invitation.")
    ] = False,
) -> None:
    """Cancel invitations, so that their links stop working."""
    from app.studies.listeners.recruitment import cancel_invitations

    if bool(invitations) == unused:
        raise IsoglossError("Give either the invitations' numbers or --unused.")
    with _study(number) as (db, _, study):
        typer.echo(f"Invitations cancelled: {cancel_invitations(db, study, invitations or None):,}")


@group.command()
def approvals(
    number: StudyNumber,
    submissions: Annotated[
        bool, typer.Option("--submissions", help="Print submission ids instead.")
    ] = False,
) -> None:
    """Print the Prolific ids of everyone who finished, for its bulk approval."""
    from app.studies.listeners.recruitment import approvals_of, submissions_of

    with _study(number) as (db, _, study):
        ids = approvals_of(submissions_of(db, study))
    typer.echo(",".join(ids.submission_ids if submissions else ids.participant_ids))
    if not submissions and (erased := len(ids.submission_ids) - len(ids.participant_ids)) > 0:
        typer.echo(f"Finished, then erased: {erased:,}. Only --submissions lists them.", err=True)


@group.command()
def close(number: StudyNumber) -> None:
    """Stop new listeners from starting."""
    from app.studies import service

    with _study(number) as (db, _, study):
        service.close(db, study)
        minutes = study.design.recruitment.reservation_minutes
        typer.echo(f"Closed. Anyone under way has {minutes:,} minutes to finish.")


@group.command()
def export(
    number: StudyNumber,
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    prolific: Annotated[
        bool, typer.Option("--prolific", help="Write only the list to reconcile with Prolific.")
    ] = False,
    clips: Annotated[
        bool, typer.Option("--clips", help="Also write the clips, as listeners heard them.")
    ] = False,
) -> None:
    """Write the judgements, the listeners, the codebook and the study file."""
    from app.studies.export import Export, submissions_csv

    if prolific and clips:
        raise IsoglossError("Give --prolific or --clips, but not both.")
    with _study(number) as (db, settings, study), progress_bar("Exporting"):
        export = Export(db, study, clips=clips)
        files = {"prolific.csv": submissions_csv(db, study)} if prolific else export.files()
        audio = export.audio(settings)
    if clips and any((out / "clips").glob("*")):  # It may hold the clips of an erased speaker.
        raise IsoglossError(f"{out / 'clips'} is not empty. Remove it, or choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        for done, (name, path) in enumerate(audio.items()):
            progress("Copying the clips", done / len(audio))
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, out / name)
    for name, content in files.items():
        (out / name).write_bytes(content)
        typer.echo(out / name)
    if clips:
        typer.echo(out / "clips")


@group.command()
def add_scores(
    number: StudyNumber, scores: Annotated[Path, typer.Argument(help="A table like scores.csv.")]
) -> None:
    """Add outside systems' scores of the exported clips to the study's comparison."""
    from app.comparison import outside

    with _study(number) as (db, settings, study), progress_bar("Reading the scores"):
        evidence = outside.read_outside_scores(db, settings, study.id, scores)
        added = outside.add_systems(db, study, evidence)
    lines = [f"Added {system.name}: {counted(system.clips, 'clip')}." for system in added.systems]
    typer.echo("\n".join([*lines, *added.notes]))


@group.command()
def list_scores(number: StudyNumber) -> None:
    """List the study's outside systems, with their numbers."""
    from app.comparison.outside import list_systems

    with _study(number) as (db, _, study):
        for system in list_systems(db, study):
            typer.echo(f"{system.id:>4}  {system.name}: {counted(system.clips, 'clip')}")


@group.command()
def remove_scores(
    number: StudyNumber,
    system: Annotated[int, typer.Argument(help="Its number, from `isogloss study list-scores`.")],
) -> None:
    """Remove an outside system and its scores from the study."""
    from app.comparison.outside import remove_system

    with _study(number) as (db, _, study):
        remove_system(db, study, system)


@group.command()
def delete(
    number: StudyNumber,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete a study with all its judgements, after listing what will be removed."""
    from app.workflows.erasure import studies

    with _study(number) as (db, settings, study):
        typer.echo(f"Deleting “{study.name}” removes:")
        for line in studies.describe_deletion(db, study):
            typer.echo(f"  {line}")
        db.commit()
        if yes or typer.confirm("Delete it?", abort=True):
            with progress_bar("Deleting"):
                studies.delete_study(db, settings, study)
