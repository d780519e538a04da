"""Keeps what is computed from the built-in example texts in files beside the model."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from trailhound.models.local.transformer import FloatArray


def load_cached_array(directory: Path, key: object, compute: Callable[[], FloatArray]) -> FloatArray:
    """Return the array that is stored for `repr(key)`, or compute and store it.

    A damaged file is replaced, and `directory` may be read-only.
    """
    path = directory / f"examples-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.npy"
    with suppress(OSError, ValueError, EOFError):
        stored: FloatArray = np.load(path)
        return stored
    array = compute()
    with suppress(OSError), tempfile.TemporaryDirectory(dir=directory) as staging_directory:
        np.save(staged_path := Path(staging_directory, path.name), array)
        staged_path.replace(path)
    return array
