"""Splits an activity's result into chunks that fit a payload. The workflow loads the overflow by name."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from trailhound.engine.results import ChunkedResult, ResultChunk
from trailhound.store import blobs
from trailhound.store.session import Session

_MAX_CHUNK_BYTES = 400_000
_MAX_RESULT_BYTES = 900_000
_MAX_BYTES_IN_FLIGHT = 3_600_000


class SizedChunk(NamedTuple):
    """A stored chunk and the size of its JSON."""

    chunk: ResultChunk
    size: int


def save_chunks(session: Session, name_prefix: str, result: ResultChunk) -> list[SizedChunk]:
    """Split `result` and store the chunks under names that sort in their order."""
    saved = []
    for index, chunk in enumerate(_split_chunk(result)):
        chunk.name = f"{name_prefix}-{index:05}"
        data = msgspec.json.encode(chunk)
        blobs.save_blob(session, chunk.name, data)
        saved.append(SizedChunk(chunk, len(data)))
    return saved


def load_chunks(session: Session, name_prefix: str) -> list[SizedChunk]:
    return [
        SizedChunk(msgspec.json.decode(data, type=ResultChunk), len(data))
        for data in blobs.load_blobs_by_prefix(session, name_prefix)
    ]


def build_chunked_result(chunks: Sequence[SizedChunk], share: float = 1) -> ChunkedResult:
    """Return the first `chunks` in full and the rest by name.

    `share` is the caller's fraction of the work in flight, whose results must all fit in one history.
    """
    result, remaining_bytes = ChunkedResult(), min(_MAX_RESULT_BYTES, share * _MAX_BYTES_IN_FLIGHT)
    for chunk, size in chunks:
        remaining_bytes -= size
        if remaining_bytes >= 0:
            result.chunks.append(chunk)
        else:
            result.stored_chunk_names.append(chunk.name)
    return result


def drop_oversized_links(chunks: Sequence[SizedChunk]) -> list[SizedChunk]:
    """Return `chunks` with `urls` emptied in those past `_MAX_RESULT_BYTES`.

    The workflow loads those chunks from the store by name, so the activity need not keep their URLs.
    """
    ends = accumulate(size for _, size in chunks)
    return [
        sized
        if end <= _MAX_RESULT_BYTES
        else SizedChunk(replace(sized.chunk, urls=[]), _MAX_RESULT_BYTES + 1)
        for sized, end in zip(chunks, ends, strict=True)
    ]


def _split_chunk(chunk: ResultChunk) -> Iterator[ResultChunk]:
    if len(chunk.round_updates) > 1 and len(msgspec.json.encode(chunk)) > _MAX_CHUNK_BYTES:
        half = len(chunk.round_updates) // 2
        yield from _split_chunk(
            ResultChunk(lease_number=chunk.lease_number, round_updates=chunk.round_updates[:half])
        )
        yield from _split_chunk(replace(chunk, round_updates=chunk.round_updates[half:]))
        return
    if len(chunk.pages) + len(chunk.urls) <= 1 or len(msgspec.json.encode(chunk)) <= _MAX_CHUNK_BYTES:
        yield chunk
        return
    # URLs go before pages, so that the workflow has a lease's links before it closes the lease.
    url_split = len(chunk.urls) if chunk.pages else len(chunk.urls) // 2
    page_split = 0 if chunk.urls else len(chunk.pages) // 2
    first = ResultChunk(
        lease_number=chunk.lease_number, urls=chunk.urls[:url_split], pages=chunk.pages[:page_split]
    )
    yield from _split_chunk(first)
    yield from _split_chunk(replace(chunk, urls=chunk.urls[url_split:], pages=chunk.pages[page_split:]))
