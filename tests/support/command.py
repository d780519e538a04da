"""Runs the real `trailhound` command, in the environment of the test."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-P", "-m", "trailhound"]
TIMEOUT_SECONDS = 200


def run_trailhound(*arguments, expected_status=0, env=None, **options):
    """Run the command and return its CompletedProcess. Check `expected_status` unless it is None."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=TIMEOUT_SECONDS,
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert expected_status in (None, result.returncode), (
        f"exit status {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def run_trailhound_json(*arguments, **options):
    """Run the command with `--json` and return its parsed output."""
    return json.loads(run_trailhound(*arguments, "--json", **options).stdout)


def read_records(path):
    """Return the records in a JSON Lines export."""
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def wait_until_sync(condition, timeout=120):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.03)
    return value


class BackgroundCommand:
    """The command as a background process, in its own process group, which is killed on context exit."""

    def __init__(self, *arguments, env=None, command=COMMAND, **options):
        self._output_directory = tempfile.TemporaryDirectory()
        self._stdout_path = Path(self._output_directory.name, "stdout")
        self._stderr_path = Path(self._output_directory.name, "stderr")
        with self._stdout_path.open("wb") as stdout, self._stderr_path.open("wb") as stderr:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **(env or {})},
                start_new_session=True,
                **options,
            )

    @property
    def stdout(self):
        return self._stdout_path.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr_path.read_text(errors="replace")

    def wait_until(self, condition):
        """Poll `condition` and return its first truthy result. Fail immediately if the process exits."""

        def check_condition():
            has_exited = self.process.poll() is not None
            value = condition()
            assert value or not has_exited, f"exit status {self.process.returncode}\n{self.stderr}"
            return value

        return wait_until_sync(check_condition)

    def wait_for_text(self, text):
        self.wait_until(lambda: text in self.stdout + self.stderr)

    def wait(self):
        """Wait for the process to exit and return its exit status."""
        return self.process.wait(TIMEOUT_SECONDS)

    def signal(self, signal_number):
        """Send a signal to the process group, as a terminal does, and return the exit status."""
        os.killpg(self.process.pid, signal_number)
        return self.wait()

    def kill(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._output_directory.cleanup()
