"""Starts the process pools before a researcher has to wait for them."""

import gc
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

import app.workflows.schema  # noqa: F401 (a report may query any table)
from app.classify.answering import warm_up
from app.comparison.views import any_comparison_exists
from app.experiments.models import service as models
from app.experiments.service import listed
from app.platform.database import Base, Database
from app.platform.pages import environment
from app.platform.process_pool import ProcessPool


class Warming:
    """Call `keep_warm` now and then, since any process may publish a model or open a study."""

    def __init__(self, database: Database, analyses: ProcessPool, reports: ProcessPool) -> None:
        self._database, self._analyses, self._reports = database, analyses, reports
        self._loaded_model, self._reports_started = "", False

    def keep_warm(self) -> None:
        with suppress(OperationalError), self._database.session() as db:  # Upkeep logs outages.
            if (model := models.default(db)) and model.file != self._loaded_model:
                self._analyses.submit(warm_up, self._database.settings, model.file)
                self._loaded_model = model.file
            if not self._reports_started and (
                any_comparison_exists(db) or db.scalar(select(listed().exists()))
            ):
                self._reports.start()
                self._reports_started = True


def prepare_report_process() -> None:
    """Import and compile what a report would otherwise wait for."""
    import engine.reports.comparison.outputs
    import engine.reports.experiment.report  # noqa: F401

    Base.registry.configure()
    for template in environment.list_templates():
        environment.get_template(template)
    gc.freeze()  # Otherwise garbage collection takes a quarter of each page's time.
