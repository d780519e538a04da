"""Runs a child process that is killed when its parent exits for any reason."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

# The shell forks a watchdog that blocks on a pipe from the parent, then execs the command. The kernel
# closes the pipe when the parent exits, even on SIGKILL, and the watchdog then kills its process group.
_WATCHDOG_SCRIPT = 'exec 9<&0; (read -r _ <&9; kill -s KILL 0) & exec "$@" </dev/null 9<&-'


class ChildProcess:
    """A child process with a watchdog. It has its own session, so Ctrl-C reaches only the parent."""

    def __init__(
        self, command: Sequence[str], *, cwd: Path, env: Mapping[str, str], log_file: BinaryIO
    ) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=log_file,
            stderr=log_file,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self._is_killed = False

    @property
    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        """Send SIGKILL to the process group and wait for the process to exit. Idempotent."""
        if self._is_killed:
            return
        self._is_killed = True
        # macOS returns EPERM for a group that contains only zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.communicate()
