"""Runs a `PageParser` in a subprocess. This module is both the parent's client and the child's entry point.

The two exchange length-prefixed frames over a socket pair. The parent sends the pickled `ParserConfig`, and
the child responds with an empty result list once it is ready. After that, each list of requests gets one list
of results, in order. The child exits when the socket closes, so it does not outlive its parent.

`ProcessPoolExecutor` is not used because `multiprocessing` imports the parent's `__main__` module again in
each child. That would break a user's script that starts a crawl without an `if __name__ == "__main__"` guard.
"""

import asyncio
import gc
import logging
import pickle
import socket
import sys
from collections import deque
from contextlib import suppress

import msgspec

from trailhound.parser.launcher import SOCKET_BUFFER_BYTES, acquire_process
from trailhound.parser.page_parser import PageParser, ParserConfig, ParseRequest, ParseResult

_LENGTH_PREFIX_BYTES = 8
_REQUEST_DECODER = msgspec.msgpack.Decoder(list[ParseRequest])
# Results are JSON, like stored records, because MessagePack cannot encode integers above 64 bits.
_RESULT_DECODER = msgspec.json.Decoder(list[ParseResult])


class ParserProcess:
    """The parent's client for one parser subprocess. Creating it starts the subprocess."""

    def __init__(self, config: ParserConfig) -> None:
        self._process, parent_socket = acquire_process()
        self.pid = self._process.pid
        self.is_ready = False
        """Whether the subprocess has finished starting and has not exited."""
        self.pending_responses: deque[asyncio.Future[bytes | None]] = deque()
        self._connection_task = asyncio.create_task(self._run_connection(parent_socket, config))

    async def parse(self, requests: list[ParseRequest]) -> list[ParseResult] | None:
        """Return the results for `requests`, or None if the subprocess exits first. It must be `is_ready`."""
        response = asyncio.get_running_loop().create_future()
        self.pending_responses.append(response)
        self._writer.writelines(_make_frame(msgspec.msgpack.encode(requests)))
        data = await response
        return None if data is None else _RESULT_DECODER.decode(data)

    def close(self) -> None:
        """Kill the subprocess and wait for it to exit."""
        self._connection_task.cancel()
        self._process.kill()
        self._process.wait()

    async def _run_connection(self, parent_socket: socket.socket, config: ParserConfig) -> None:
        """Send `config`, then resolve the pending responses in order until the connection ends."""
        reader, self._writer = await asyncio.open_unix_connection(
            sock=parent_socket, limit=SOCKET_BUFFER_BYTES
        )
        try:
            self._writer.writelines(_make_frame(pickle.dumps(config)))
            await _read_frame(reader)
            self.is_ready = True
            while True:
                data = await _read_frame(reader)
                _resolve_response(self.pending_responses.popleft(), data)
        except EOFError, OSError:
            logging.getLogger("trailhound").warning(
                "the parser subprocess with pid %d has exited; continuing without it", self.pid
            )
        finally:
            self.is_ready = False
            self._writer.close()
            while self.pending_responses:
                _resolve_response(self.pending_responses.popleft(), None)


def _resolve_response(response: asyncio.Future[bytes | None], data: bytes | None) -> None:
    if not response.cancelled():
        response.set_result(data)


def _make_frame(data: bytes) -> tuple[bytes, bytes]:
    return len(data).to_bytes(_LENGTH_PREFIX_BYTES), data


async def _read_frame(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly(int.from_bytes(await reader.readexactly(_LENGTH_PREFIX_BYTES)))


def _serve_requests(child_socket: socket.socket) -> None:
    """Run the child's loop. Raise EOFError when the parent closes the socket."""
    stream = child_socket.makefile("rb")

    def read_frame() -> bytes:
        length = int.from_bytes(stream.read(_LENGTH_PREFIX_BYTES))
        if not length or len(data := stream.read(length)) < length:
            raise EOFError
        return data

    parser = PageParser(pickle.loads(read_frame()))
    results: list[ParseResult] = []
    while True:
        child_socket.sendall(b"".join(_make_frame(msgspec.json.encode(results))))
        results = [parser.parse(request) for request in _REQUEST_DECODER.decode(read_frame())]


if __name__ == "__main__":
    logging.disable()  # The parent reproduces and logs unexpected exceptions.
    gc.set_threshold(20_000)
    with suppress(EOFError, ConnectionError):
        _serve_requests(socket.socket(fileno=sys.stdin.fileno()))
