"""Reads and decompresses a response body in bounded memory, which httpx's decoders do not."""

import time
import zlib
from collections.abc import AsyncIterable, Iterator

from trailhound.web.errors import FetchError, make_too_large_error, make_truncated_error

MAX_BODY_BYTES = 50 * 2**20
"""The limit both before and after decompression. It is the size that the sitemap protocol allows."""
MIN_BYTES_PER_SECOND = 100
ACCEPT_ENCODING = "gzip, deflate"
GZIP_MAGIC = b"\x1f\x8b"

_MAX_CODINGS = 3
_STEP_BYTES = 2**16
_MIN_CHUNKS_FOR_RATE_CHECK = 5


class StreamDecompressor:
    """Incrementally decompresses one gzip or deflate content coding.

    Data that is labelled gzip but lacks the gzip magic number passes through unchanged.
    """

    def __init__(self, coding: str) -> None:
        self._is_gzip = coding != "deflate"
        self._stream: zlib._Decompress | None = None
        self._pending = b""
        self._is_uncompressed = False
        self._output_bytes = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield the output for the next chunk of input. Raise FetchError past MAX_BODY_BYTES."""
        data, self._pending = self._pending + data, b""
        while data and not self._is_uncompressed:
            if self._stream is None or self._stream.eof:
                if len(data) < len(GZIP_MAGIC):
                    self._pending = data
                    return
                if self._stream and not data.startswith(GZIP_MAGIC):
                    return  # Padding after the last member, which browsers ignore too.
                if self._is_gzip and not data.startswith(GZIP_MAGIC):
                    self._is_uncompressed = True
                    break
                self._stream = zlib.decompressobj(_detect_window_bits(data))
            yield from self._inflate(self._stream, data)
            data = self._stream.unused_data
        if data:
            yield data

    def finish(self) -> None:
        """Raise FetchError if the input ended before the end of the compressed stream."""
        if not (self._stream.eof if self._stream else not self._pending):
            raise make_truncated_error()

    def _inflate(self, stream: zlib._Decompress, data: bytes) -> Iterator[bytes]:
        try:
            while not stream.eof and (output := stream.decompress(data, _STEP_BYTES)):
                self._output_bytes += len(output)
                if self._output_bytes > MAX_BODY_BYTES:
                    raise make_too_large_error(MAX_BODY_BYTES)
                yield output
                data = stream.unconsumed_tail
        except zlib.error:
            raise FetchError("bad_encoding", "The compressed response body is corrupt.") from None


def decompress_gzip(compressed: bytes) -> bytes:
    """Decompress a gzip file of at most MAX_BODY_BYTES of output."""
    decompressor = StreamDecompressor("gzip")
    chunks = (compressed[start : start + _STEP_BYTES] for start in range(0, len(compressed), _STEP_BYTES))
    body = b"".join(output for data in chunks for output in decompressor.feed(data))
    decompressor.finish()
    return body


async def read_body(
    chunks: AsyncIterable[bytes], encoding: str, *, grace_seconds: float, truncate_at: int | None = None
) -> bytes:
    """Return the decompressed body, or only its first `truncate_at` bytes.

    `encoding` is the Content-Encoding header. Raise FetchError if the body exceeds MAX_BODY_BYTES, is corrupt
    or truncated, or arrives at less than MIN_BYTES_PER_SECOND once `grace_seconds` have passed.
    """
    decompressors = _make_decompressors(encoding) if encoding else []
    outputs: list[bytes] = []
    started_at, chunk_count, received_bytes, output_bytes = time.monotonic(), 0, 0, 0
    async for chunk in chunks:
        chunk_count += 1
        received_bytes += len(chunk)
        if received_bytes > MAX_BODY_BYTES:
            raise make_too_large_error(MAX_BODY_BYTES)
        if chunk_count >= _MIN_CHUNKS_FOR_RATE_CHECK:
            _check_transfer_rate(received_bytes, time.monotonic() - started_at, grace_seconds)
        for output in _decompress_chunk(chunk, decompressors):
            outputs.append(output)
            output_bytes += len(output)
            if truncate_at and output_bytes >= truncate_at:
                return b"".join(outputs)[:truncate_at]
    for decompressor in decompressors:
        decompressor.finish()
    return b"".join(outputs)


def _check_transfer_rate(received_bytes: int, elapsed_seconds: float, grace_seconds: float) -> None:
    if elapsed_seconds > grace_seconds and received_bytes < elapsed_seconds * MIN_BYTES_PER_SECOND:
        raise FetchError("too_slow", f"The body arrived at less than {MIN_BYTES_PER_SECOND} bytes a second.")


def _make_decompressors(encoding: str) -> list[StreamDecompressor]:
    """Return a decompressor for each coding in the Content-Encoding `encoding`, outermost first.

    Unknown values that servers send, such as `none` and `UTF-8`, are ignored.
    """
    codings = [coding.strip() for coding in reversed(encoding.lower().split(","))]
    decompressors = [
        StreamDecompressor(coding) for coding in codings if coding in ("gzip", "x-gzip", "deflate")
    ]
    if len(decompressors) > _MAX_CODINGS or not {"br", "zstd", "compress"}.isdisjoint(codings):
        raise FetchError("bad_encoding", f"The Content-Encoding {encoding[:100]!r} is not supported.")
    return decompressors


def _decompress_chunk(data: bytes, decompressors: list[StreamDecompressor]) -> Iterator[bytes]:
    if not decompressors:
        yield data
        return
    for output in decompressors[0].feed(data):
        yield from _decompress_chunk(output, decompressors[1:])


def _detect_window_bits(data: bytes) -> int:
    """Return zlib's `wbits` for the stream that starts with `data`.

    `deflate` should have a zlib wrapper, but some servers send a raw stream.
    """
    has_zlib_header = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
    return zlib.MAX_WBITS | 32 if has_zlib_header or data.startswith(GZIP_MAGIC) else -zlib.MAX_WBITS
