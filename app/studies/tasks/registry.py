"""Every task, by the name that a design gives it."""

from app.studies.tasks.identification import Identification
from app.studies.tasks.protocol import Task
from app.studies.tasks.rating import RatingTask
from app.studies.tasks.same_different import SameDifferent

TASKS: dict[str, Task] = {
    "identification": Identification(),
    "rating": RatingTask(),
    "same-different": SameDifferent(),
}
