"""More experiments and models, without the time that training them would take."""

from app.experiments.orm import Experiment, StoredModel
from app.platform.jobs.orm import Job


def namesake(db, experiment):
    """A finished experiment and its model, which share the names and files of the one given."""

    def copy(row, table, **changes):
        values = {column.name: getattr(row, column.name) for column in table.__table__.columns}
        db.add(made := table(**values | {"id": None} | changes))
        db.flush()
        return made

    twin = copy(experiment, Experiment, job_id=copy(experiment.job, Job).id)
    copy(experiment.model, StoredModel, experiment_id=twin.id, published_at=None, is_default=False)
    db.commit()
    return twin
