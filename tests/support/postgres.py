"""A real, temporary PostgreSQL server on loopback."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

from trailhound.paths import get_cache_directory
from trailhound.runtime.server import LOOPBACK_HOST, find_free_port
from trailhound.runtime.temporal_install import ensure_conda_package

IS_ROOT = os.geteuid() == 0


def _find_bin_directory():
    """Return the directory of PostgreSQL's programs, installing them from conda-forge if necessary."""
    if initdb_path := shutil.which("initdb"):
        return Path(initdb_path).resolve().parent
    if debian_paths := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return debian_paths[-1].parent
    # The server's user cannot read root's home.
    cache_directory = Path("/var/cache/trailhound") if IS_ROOT else get_cache_directory()
    return ensure_conda_package("postgresql", cache_directory / "postgresql") / "bin"


def _get_user_options():
    """Return the `Popen` options that drop root privileges, as PostgreSQL refuses to run as root."""
    if not IS_ROOT:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class PostgresServer:
    """A database cluster in `directory`, which can be stopped and restarted."""

    def __init__(self, directory):
        self.port = find_free_port()
        self._directory = directory
        self._bin_directory = _find_bin_directory()
        self._process = None
        if IS_ROOT:
            shutil.chown(directory, "nobody")
        initdb = self._start_program(
            "initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        assert initdb.wait() == 0, self._read_log()

    def start(self):
        settings = ["-c", "fsync=off", "-c", "unix_socket_directories="]
        self._process = self._start_program("postgres", "-h", LOOPBACK_HOST, "-p", str(self.port), *settings)
        while not self._accepts_connections():
            assert self._process.poll() is None, self._read_log()
            time.sleep(0.02)

    def stop(self):
        """Stop immediately, dropping all connections as a crash would. The data and the port are kept."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
            self._process = None

    def create_database(self):
        """Create an empty database and return its URL."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._make_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._make_url(name)

    def _make_url(self, database):
        return f"postgresql://postgres@{LOOPBACK_HOST}:{self.port}/{database}"

    def _accepts_connections(self):
        try:
            psycopg.connect(self._make_url("postgres"), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def _start_program(self, program, *arguments):
        command = [self._bin_directory / program, "-D", self._directory / "data", *arguments]
        with (self._directory / "log").open("ab") as log:
            return subprocess.Popen(
                command, cwd=self._directory, stdout=log, stderr=log, **_get_user_options()
            )

    def _read_log(self):
        return (self._directory / "log").read_text()


@contextlib.contextmanager
def run_postgres_server():
    """Yield a started `PostgresServer`.

    Its directory is outside pytest's temporary directory, which the user `nobody` cannot access.
    """
    with tempfile.TemporaryDirectory(prefix="trailhound-postgres-") as directory:
        server = PostgresServer(Path(directory))
        try:
            server.start()
            yield server
        finally:
            server.stop()
