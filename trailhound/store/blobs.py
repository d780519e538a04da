"""Stores the data that the workflow refers to by name: result chunks, queue segments and checkpoints."""

from collections.abc import Sequence

from trailhound.errors import StoreError
from trailhound.store import crawls
from trailhound.store.schema import blobs
from trailhound.store.session import Session, build_upsert_clause

_UPSERT_BLOB = build_upsert_clause(blobs, "name", where="NOT blobs.kept")


def make_checkpoint_chunk_name(checkpoint: int, index: int) -> str:
    return f"checkpoint-{checkpoint}-{index}"


def save_blob(session: Session, name: str, data: bytes) -> None:
    """Insert or replace the blob `name`, unless the current checkpoint refers to it."""
    is_referenced = False
    session.insert(blobs, [(name, is_referenced, data)], _UPSERT_BLOB)


def load_blob(session: Session, name: str) -> bytes:
    """Return the data of the blob `name`. Raise StoreError if it does not exist."""
    rows = session.execute("SELECT data FROM blobs WHERE crawl = ? AND name = ?", name)
    if not rows:
        raise StoreError(f"blob {name!r} of crawl {session.crawl_row.id!r} was not found in the store")
    return bytes(rows[0].data)


def load_blobs_by_prefix(session: Session, prefix: str) -> list[bytes]:
    """Return the data of the blobs whose names start with `prefix`, sorted by name."""
    sql = f"SELECT name, data FROM blobs WHERE crawl = ? AND substr(name, 1, {len(prefix)}) = ?"
    return [bytes(data) for _, data in sorted(session.execute(sql, prefix), key=lambda row: row.name)]


def commit_checkpoint(
    session: Session, number: int, chunk_count: int, referenced_names: Sequence[str]
) -> None:
    """Make checkpoint `number` current, and delete all blobs except its chunks and `referenced_names`."""
    required_names = {
        *referenced_names,
        *(make_checkpoint_chunk_name(number, index) for index in range(chunk_count)),
    }
    kept_names = {name for (name,) in session.execute("SELECT name FROM blobs WHERE crawl = ? AND kept")}
    session.execute_for_keys(
        "UPDATE blobs SET kept = TRUE WHERE crawl = ? AND name IN", sorted(required_names - kept_names)
    )
    session.execute_for_keys(
        "DELETE FROM blobs WHERE crawl = ? AND name IN", sorted(kept_names - required_names)
    )
    delete_unreferenced_blobs(session)
    crawls.update_crawl(session, checkpoint=number, pieces=chunk_count)


def delete_unreferenced_blobs(session: Session) -> bool:
    """Delete the blobs that the current checkpoint does not refer to.

    Return whether there were any, which means that the crawl did work after that checkpoint.
    """
    return bool(session.execute("DELETE FROM blobs WHERE crawl = ? AND NOT kept RETURNING name"))
