"""What a route under /studies/{study_id} can ask for by annotating a parameter."""

from typing import Annotated

from fastapi import Depends

from app.platform.database import find
from app.platform.web.dependencies import Db
from app.studies.orm import Study


def _study_in_path(db: Db, study_id: int) -> Study:
    return find(db, Study, study_id)


PathStudy = Annotated[Study, Depends(_study_in_path)]
