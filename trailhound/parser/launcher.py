"""Spawns parser subprocesses. One can be spawned in advance, to import its modules while the parent does."""

import os
import socket
import subprocess
import sys
from typing import NamedTuple

SOCKET_BUFFER_BYTES = 4 * 2**20
_ENTRY_MODULE = "trailhound.parser.subprocess_worker"


class SpawnedProcess(NamedTuple):
    """A subprocess that waits for its configuration, and the parent's end of its socket."""

    process: subprocess.Popen[bytes]
    connection: socket.socket


_spare_processes: list[SpawnedProcess] = []


def spawn_spare_process() -> None:
    """Spawn the process that `acquire_process` returns next, unless one exists or there is only one core."""
    if not _spare_processes and (os.process_cpu_count() or 1) > 1:
        _spare_processes.append(_spawn_process())


def has_spare_process() -> bool:
    return bool(_spare_processes)


def kill_spare_process() -> None:
    while _spare_processes:
        process, connection = _spare_processes.pop()
        connection.close()
        process.kill()
        process.wait()


def acquire_process() -> SpawnedProcess:
    """Return the spare process, or a new one. The caller must kill it."""
    return _spare_processes.pop() if _spare_processes else _spawn_process()


def _spawn_process() -> SpawnedProcess:
    parent_socket, child_socket = socket.socketpair()
    parent_socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BUFFER_BYTES)
    with child_socket:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", _ENTRY_MODULE],
            stdin=child_socket.fileno(),
            stdout=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # So that Ctrl-C reaches only the parent.
        )
    return SpawnedProcess(process, parent_socket)
