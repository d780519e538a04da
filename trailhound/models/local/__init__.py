"""The `local` model: an embedding model that rates links and ranks passages without an API key.

Importing this package loads neither numpy nor ONNX Runtime; `load_model` does.
"""

import contextlib
import functools
import threading
from typing import TYPE_CHECKING

from trailhound.models.local.crawl_limits import DEFAULT_STALL_AFTER, get_window_size
from trailhound.models.local.installer import get_model_directory, install_model
from trailhound.models.local.link_features import LinkInput

if TYPE_CHECKING:
    from trailhound.models.local.model import LocalModel

__all__ = [
    "DEFAULT_STALL_AFTER",
    "LinkInput",
    "get_model_directory",
    "get_window_size",
    "install_model",
    "load_model",
    "preload_model",
]

_load_lock = threading.Lock()


def load_model() -> LocalModel:
    """Return the process's shared, thread-safe model. The first call installs it if necessary."""
    with _load_lock:
        return _create_model()


def preload_model() -> None:
    """Install the model now, and load it in a background thread while the crawl starts.

    The thread ignores a load error, which the next call of `load_model` raises again.
    """

    def try_load_model() -> None:
        with contextlib.suppress(Exception):
            load_model()

    install_model()
    threading.Thread(target=try_load_model).start()


@functools.cache
def _create_model() -> LocalModel:
    from trailhound.models.local.model import LocalModel

    install_model()
    return LocalModel(get_model_directory())
