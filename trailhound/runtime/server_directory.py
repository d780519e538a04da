"""Manages the directory of one embedded server: its locks, database, log and address file."""

import contextlib
import fcntl
import os
import time
from pathlib import Path
from typing import BinaryIO

from trailhound.errors import ServerError

_EXIT_TIMEOUT_SECONDS = 10


class ServerBusyError(ServerError):
    """Another running process has locked the server directory."""


class ServerDirectory:
    """The files of one embedded server.

    The owning command locks `owner.lock`. The server process inherits the lock on the log file, so that
    lock shows whether a server is running.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.database_path = self.path / "temporal.db"
        self.log_path = self.path / "temporal.log"
        self._address_path = self.path / "address"
        self._incomplete_marker = self.path / "creating"
        self._owner_lock_path = self.path / "owner.lock"
        self._locks = contextlib.ExitStack()

    def acquire(self) -> BinaryIO:
        """Lock the directory and return the locked log file. Raises ServerBusyError if it is in use."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.ExitStack() as locks:
            if not _try_lock(locks.enter_context(self._owner_lock_path.open("ab")), fcntl.LOCK_EX):
                raise ServerBusyError(f"another Trailhound command is using {self.path}")
            self._address_path.unlink(missing_ok=True)
            log_file = locks.enter_context(self.log_path.open("ab"))
            self._wait_for_previous_server(log_file)
            self._locks = locks.pop_all()
        return log_file

    def release(self) -> None:
        self._address_path.unlink(missing_ok=True)
        self._locks.close()

    def prepare_database(self) -> None:
        """Delete a database whose creation was interrupted, as Temporal assumes that any file is complete."""
        if self._incomplete_marker.exists() or not self.database_path.exists():
            self.delete_database()

    def delete_database(self) -> None:
        self._incomplete_marker.touch()
        for file in self.path.glob(f"{self.database_path.name}*"):
            file.unlink()

    def publish_address(self, address: str) -> None:
        """Mark the database as complete, and write `address` atomically for other processes."""
        self._incomplete_marker.unlink(missing_ok=True)
        temporary_path = self._address_path.with_suffix(".new")
        temporary_path.write_text(address)
        os.replace(temporary_path, self._address_path)

    def read_address(self) -> str | None:
        """Return the published address, or None if no server is running."""
        try:
            with self.log_path.open("rb") as log_file:
                return None if _try_lock(log_file, fcntl.LOCK_SH) else self._address_path.read_text()
        except FileNotFoundError:
            return None

    def _wait_for_previous_server(self, log_file: BinaryIO) -> None:
        """Lock `log_file`, waiting for the server of a killed command, which exits shortly after it."""
        deadline = time.monotonic() + _EXIT_TIMEOUT_SECONDS
        while not _try_lock(log_file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise ServerBusyError(f"a Temporal server still runs on {self.database_path}; stop it first")
            time.sleep(0.005)


def _try_lock(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
