"""The embedded Temporal server: the real `temporal server start-dev`, on loopback.

This module does not import temporalio, so the server can boot during that slow import.
"""

import asyncio
import json
import os
import socket
import time
from pathlib import Path
from typing import NoReturn

from trailhound.errors import ServerError
from trailhound.runtime.binary_link import link_binary, replace_link_after_exec
from trailhound.runtime.child_process import ChildProcess
from trailhound.runtime.server_directory import ServerBusyError, ServerDirectory
from trailhound.runtime.temporal_install import ensure_temporal_binary

__all__ = ["LOOPBACK_HOST", "EmbeddedServer", "ServerBusyError", "find_free_port", "get_server_address"]

LOOPBACK_HOST = "127.0.0.1"
_START_TIMEOUT_SECONDS = 90
_MAX_START_ATTEMPTS = 5

_PRIVACY_CONFIG = {
    # Otherwise the server sends a version check to Temporal once a day.
    "frontend.enableServerVersionCheck": False,
    # Otherwise a web page could reach the HTTP API through DNS rebinding.
    "frontend.httpAllowedHosts": [f"{LOOPBACK_HOST}:*"],
}
_PERFORMANCE_CONFIG = {
    "system.enableActivityEagerExecution": True,
    "history.transferProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxTimeShift": "10ms",
    # With one worker, more partitions only make tasks and polls miss each other.
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
}
# A commit survives a process kill without an fsync. A power failure can lose the last few commits.
_SQLITE_PRAGMA_FLAGS = ["--sqlite-pragma=journal_mode=wal", "--sqlite-pragma=synchronous=normal"]


class EmbeddedServer:
    """A Temporal server that stores its state in `directory` and exits with this process.

    `port` defaults to a free port. `tuned=False` keeps Temporal's default performance settings.
    """

    def __init__(
        self, directory: Path, *, port: int | None = None, ui: bool = False, tuned: bool = True
    ) -> None:
        self.ui_url: str | None = None
        self._directory = ServerDirectory(directory)
        self._fixed_port = port
        self._has_ui = ui
        self._is_tuned = tuned
        self._process: ChildProcess | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def launch(self) -> None:
        """Lock the directory and start the server, without waiting until it is ready."""
        try:
            self._log_file = self._directory.acquire()
            try:
                self._spawn_process()
            except BaseException:
                self._directory.release()
                raise
        except OSError as error:
            raise ServerError(f"cannot start Temporal in {self._directory.path}: {error}") from None

    async def wait_until_ready(self) -> str:
        """Wait until the server serves the default namespace, and return its address.

        A server that exits is started again. The usual cause is that another socket took one of its ports,
        which Temporal may report only as a panic.
        """
        for attempt in range(_MAX_START_ATTEMPTS):
            if attempt:
                self._spawn_process()
            if await self._wait_for_startup():
                address = f"{LOOPBACK_HOST}:{self._port}"
                self._directory.publish_address(address)
                return address
            if not (self._process and self._process.has_exited):
                break
        log = self._directory.log_path.read_text(errors="replace")
        # A panic's cause comes before its stack trace, which can be longer than the excerpt.
        log_tail = log.partition("\ngoroutine ")[0][-2000:].strip()
        self.stop()
        raise ServerError(f"Temporal did not start. The end of {self._directory.log_path}:\n{log_tail}")

    async def restart_on_exit(self) -> NoReturn:
        """Restart the server at the same address whenever it exits. Run as a task once it is ready."""
        self._fixed_port = self._port
        while True:
            await asyncio.sleep(0.25)
            if self._process and self._process.has_exited:
                self._spawn_process()
                await self.wait_until_ready()

    def stop(self, *, discard: bool = False) -> None:
        """Kill the server and unlock the directory. `discard` also deletes the database.

        A graceful shutdown takes seconds, and SIGKILL is safe because the server commits before it responds.
        """
        if self._process is None:
            return
        self._process.kill()
        self._process = None
        if discard:
            self._directory.delete_database()
        self._directory.release()

    def _spawn_process(self) -> None:
        if self._process:
            self._process.kill()
        binary_path = ensure_temporal_binary()
        executable_path = link_binary(binary_path, self._directory.path)
        command = [
            str(executable_path),
            "server",
            "start-dev",
            *self._choose_ports(),
            *self._build_config_flags(),
        ]
        self._directory.prepare_database()
        self._log_file.truncate(0)
        self._process = ChildProcess(
            command, cwd=self._directory.path, env=_build_environment(), log_file=self._log_file
        )
        if executable_path != binary_path:
            replace_link_after_exec(executable_path, self._process.pid)

    def _choose_ports(self) -> list[str]:
        """Choose the ports and return their command-line flags."""
        if self._fixed_port is not None:
            _check_port(self._fixed_port)
        self._port, self._http_port = self._fixed_port or find_free_port(), find_free_port()
        flags = [f"--ip={LOOPBACK_HOST}", f"--port={self._port}", f"--http-port={self._http_port}"]
        if not self._has_ui:
            return [*flags, "--headless"]
        # Probe readiness through the UI, which proxies the HTTP API and starts last.
        self._http_port = _choose_ui_port(self._port)
        self.ui_url = f"http://{LOOPBACK_HOST}:{self._http_port}"
        return [*flags, f"--ui-port={self._http_port}"]

    def _build_config_flags(self) -> list[str]:
        values = _PRIVACY_CONFIG | _PERFORMANCE_CONFIG if self._is_tuned else _PRIVACY_CONFIG
        return [
            # A bare name, because Temporal reads the path as a URL, in which ? # and % are special.
            f"--db-filename={self._directory.database_path.name}",
            *(f"--dynamic-config-value={key}={json.dumps(value)}" for key, value in values.items()),
            *(_SQLITE_PRAGMA_FLAGS if self._is_tuned else []),
        ]

    async def _wait_for_startup(self) -> bool:
        """Return True once the server responds, or False if it exits or the start times out."""
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while self._process and not self._process.has_exited and time.monotonic() < deadline:
            if await _serves_default_namespace(self._http_port):
                return True
            await asyncio.sleep(0.01)
        return False


def get_server_address(directory: Path) -> str | None:
    """Return the address of the server that is running in `directory`, or None."""
    return ServerDirectory(directory).read_address()


def find_free_port(port: int = 0) -> int:
    """Return `port`, or any free port if it is 0. Raises OSError if `port` is in use."""
    with socket.create_server((LOOPBACK_HOST, port)) as probe:
        return int(probe.getsockname()[1])


def _check_port(port: int) -> None:
    try:
        find_free_port(port)
    except (OSError, OverflowError) as error:
        reason = os.strerror(error.errno or 0) if isinstance(error, OSError) else "ports go up to 65535"
        raise ServerError(f"cannot listen on port {port} ({reason}); choose another") from None


def _choose_ui_port(server_port: int) -> int:
    """Return Temporal's conventional UI port (8233 for 7233) if it is free, else any free port."""
    try:
        return find_free_port(server_port + 1000)
    except OSError, OverflowError:
        return find_free_port()


def _build_environment() -> dict[str, str]:
    """Return the environment without the Temporal and proxy variables, which apply to other servers."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("TEMPORAL_") and not name.lower().endswith("_proxy")
    }


async def _serves_default_namespace(http_port: int) -> bool:
    """Probe the HTTP API, which responds before the server prints its banner."""
    request = f"GET /api/v1/namespaces/default HTTP/1.0\r\nHost: {LOOPBACK_HOST}:{http_port}\r\n\r\n"
    try:
        async with asyncio.timeout(2):
            reader, writer = await asyncio.open_connection(LOOPBACK_HOST, http_port)
            try:
                writer.write(request.encode())
                return b" 200 " in await reader.readline()
            finally:
                writer.close()
    except OSError:
        return False
