"""Replaces a file atomically."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trailhound.errors import InputError, TrailhoundError


def check_writable(path: Path) -> None:
    """Raise InputError unless `path` can be created or replaced."""
    try:
        with suppress(FileNotFoundError):
            path.lstat()  # Raises for a name that is too long, for which `exists` returns False.
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: it is read-only or not a file")
        create_temporary_directory(path.resolve().parent).cleanup()
    except FileNotFoundError:
        raise InputError(f"cannot write {path}: its directory does not exist") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a path in an empty temporary directory, and rename it to `path` if the block succeeds.

    An existing file keeps its mode, and a symbolic link is followed. OSError becomes TrailhoundError.
    """
    target = path.resolve()
    try:
        with create_temporary_directory(target.parent) as directory:
            temporary_path = Path(directory, "draft")
            yield temporary_path
            replace_file(temporary_path, target)
    except OSError as error:
        raise TrailhoundError(f"cannot write {path}: {error.strerror or error}") from error


def replace_file(source: Path, target: Path) -> None:
    """Flush `source` to disk and rename it to `target`. An existing `target` keeps its mode."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, source)
    source.replace(target)


def create_temporary_directory(parent: Path) -> tempfile.TemporaryDirectory[str]:
    """Return a hidden directory in `parent`: a rename is atomic only within one file system."""
    return tempfile.TemporaryDirectory(prefix=".trailhound-export-", dir=parent)
