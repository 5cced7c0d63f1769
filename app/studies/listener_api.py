"""A study's listeners and invitations through the API."""

from fastapi import Request

from app.platform.database import find
from app.platform.web.api import Page, Paging, api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import site
from app.studies import erasure, recruitment
from app.studies.listener_schemas import Exclusion, InvitationReply, ListenerReply, NewInvitations
from app.studies.listeners import exclude, find_listener
from app.studies.orm import Study
from app.studies.quality import standings

router = api_router("Studies")


@router.get("/studies/{study_id}/listeners")
def list_listeners(db: Db, study_id: int, paging: Paging) -> Page[ListenerReply]:
    found = standings(db, find(db, Study, study_id))
    return paging.of_list([ListenerReply.model_validate(vars(s.listener) | vars(s)) for s in found])


@router.put("/studies/{study_id}/listeners/{pseudonym}/exclusion", status_code=204)
def exclude_listener(db: Db, study_id: int, pseudonym: str, wanted: Exclusion) -> None:
    """Flag a listener for a reason of your own. Nothing is deleted."""
    exclude(db, find_listener(db, find(db, Study, study_id), pseudonym), wanted.reason)


@router.delete("/studies/{study_id}/listeners/{pseudonym}", status_code=204)
def erase_listener(db: Db, study_id: int, pseudonym: str) -> None:
    """Erase all that a listener gave, as their own withdrawal does."""
    erasure.erase_listener(
        db, find_listener(db, find(db, Study, study_id), pseudonym), by="researcher"
    )


@router.get("/studies/{study_id}/invitations")
def list_invitations(
    request: Request, db: Db, study_id: int, paging: Paging
) -> Page[InvitationReply]:
    found = recruitment.invitations_of(db, find(db, Study, study_id), site(request))
    return paging.of_list([InvitationReply(**invitation) for invitation in found])


@router.post("/studies/{study_id}/invitations", status_code=201)
def invite(
    request: Request, db: Db, study_id: int, wanted: NewInvitations
) -> list[InvitationReply]:
    study = find(db, Study, study_id)
    numbers = {invitation.number for invitation in recruitment.invite(db, study, wanted.count)}
    found = recruitment.invitations_of(db, study, site(request))
    return [InvitationReply(**one) for one in found if one["number"] in numbers]


@router.delete("/studies/{study_id}/invitations/{number}", status_code=204)
def cancel_invitation(db: Db, study_id: int, number: int) -> None:
    """Its link stops working. A listener who has used it keeps their answers and own link."""
    recruitment.cancel_invitations(db, find(db, Study, study_id), [number])


@router.get("/studies/{study_id}/approvals")
def list_approvals(db: Db, study_id: int) -> recruitment.Approvals:
    """The Prolific ids of everyone who finished, for its bulk approval."""
    return recruitment.approvals_of(recruitment.submissions_of(db, find(db, Study, study_id)))
