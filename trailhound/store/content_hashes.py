"""The log of a crawl's content fingerprints. Each row has those that one batch of pages added."""

import struct
from collections.abc import Collection, Iterator

from trailhound.store.schema import content_hashes
from trailhound.store.session import Session


def append_hashes(session: Session, start_index: int, hashes: Collection[int]) -> None:
    """Append the 32-bit `hashes`. `start_index` is the number of hashes in all earlier rows."""
    session.insert(content_hashes, [(start_index, struct.pack(f"<{len(hashes)}I", *hashes))])


def iter_hashes(session: Session, start_index: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yield the start index and the hashes of each row from `start_index` on, in order."""
    sql = "SELECT start_index, hashes FROM content_hashes WHERE crawl = ? AND start_index >= ? ORDER BY 1"
    for row_index, data in session.execute(sql, start_index):
        yield row_index, struct.unpack(f"<{len(data) // 4}I", data)


def delete_hashes_before(session: Session, start_index: int) -> None:
    session.execute("DELETE FROM content_hashes WHERE crawl = ? AND start_index < ?", start_index)
