"""Stores the state of a crawl's login, which all of its workers share."""

import msgspec
from msgspec import Struct

from trailhound.store.crawls import to_json_text
from trailhound.store.schema import logins
from trailhound.store.session import Session


class LoginRow(Struct):
    """The encrypted session, the lock on signing in, and the outcome of the latest attempt."""

    salt: bytes = b""
    ciphertext: bytes = b""
    """Empty if there is no session."""
    start_number: int | None = None
    """The start of the crawl that the remaining fields belong to."""
    lock_owner: str = ""
    heartbeat_count: int = 0
    """Incremented by the lock's owner while it signs in."""
    refusal: str = ""
    """The message of the LoginError that ended this start."""
    failure_count: int = 0
    """The number of consecutive transient failures."""
    failure_cause: str = ""
    failure_message: str = ""
    retry_at: float = 0


def load_login(session: Session) -> LoginRow:
    rows = session.execute("SELECT state FROM logins WHERE crawl = ?")
    return msgspec.json.decode(rows[0].state, type=LoginRow) if rows else LoginRow()


def save_login(session: Session, row: LoginRow) -> None:
    session.insert(logins, [(to_json_text(row),)], "(crawl) DO UPDATE SET state = excluded.state")
