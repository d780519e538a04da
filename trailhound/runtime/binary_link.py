"""Runs the cached `temporal` binary through a temporary hard link, so that it does not hash itself.

The server's internal workers label themselves with a checksum of the file at the path from which it was
started. That file has several hundred megabytes, and reading it takes about a second of CPU time at every
start. Once the server is running, the link is replaced by an empty file. The label has no other use here.
"""

import sys
import time
from pathlib import Path

from trailhound.paths import get_cache_directory

_EXEC_TIMEOUT_SECONDS = 0.1


def link_binary(binary_path: Path, directory: Path) -> Path:
    """Return a hard link to `binary_path` in `directory`, or `binary_path` where a link cannot be used.

    A binary outside the cache is not linked, because it may be a script that depends on its own path.
    """
    if sys.platform != "linux" or not binary_path.is_relative_to(get_cache_directory()):
        return binary_path
    link_path = directory / binary_path.name
    try:
        link_path.unlink(missing_ok=True)
        link_path.hardlink_to(binary_path)
    except OSError:  # The two paths are on different file systems.
        return binary_path
    return link_path


def replace_link_after_exec(link_path: Path, pid: int) -> None:
    """Replace `link_path` by an empty file once process `pid` runs it. After a timeout, keep the link."""
    deadline = time.monotonic() + _EXEC_TIMEOUT_SECONDS
    while Path(f"/proc/{pid}/exe").resolve() != link_path.resolve():
        if time.monotonic() > deadline:
            return
        time.sleep(0.001)
    empty_path = link_path.with_suffix(".new")
    empty_path.touch()
    empty_path.replace(link_path)
