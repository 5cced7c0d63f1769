import pytest
from sqlalchemy import select

from app.experiments.models import service as models
from app.experiments.orm import StoredModel


@pytest.fixture
def model(db, experiment):
    model = db.scalars(select(StoredModel)).one()
    models.set_published(db, model, True)
    return model
