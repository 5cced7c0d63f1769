"""The ledger of erasures, and who made each sign-in link."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    pass
