"""Downloads the local model from Hugging Face once, converts it, and stores it in the cache directory."""

import os
import shutil
import sys
from pathlib import Path

from trailhound.errors import ConfigurationError
from trailhound.paths import get_cache_directory

_REPOSITORY = "ibm-granite/granite-embedding-107m-multilingual"
# The rating constants are tuned to the weights of this revision.
_REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
_SOURCE_FILENAMES = ("config.json", "tokenizer.json", "model.safetensors")
# Increment the suffix whenever the weights or their conversion change.
_MODEL_DIRECTORY_NAME = "granite-107m-1"
_MAX_TIMEOUT_SECONDS = 600


def get_model_directory() -> Path:
    """Return the converted model's directory, which exists only after the model is installed."""
    parent_directory = os.environ.get("TRAILHOUND_MODELS") or get_cache_directory() / "models"
    return Path(parent_directory) / _MODEL_DIRECTORY_NAME


def install_model() -> None:
    """Download and convert the model unless its directory exists. Safe to call from several processes."""
    directory = get_model_directory()
    if directory.is_dir():
        return
    from filelock import FileLock

    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            if not directory.is_dir():
                _build_model_directory(directory)
    except OSError as error:
        raise ConfigurationError(
            f"The local model cannot be saved in {directory.parent}: {error}. "
            "Set TRAILHOUND_MODELS to a directory with 400 MB free."
        ) from None


def _build_model_directory(directory: Path) -> None:
    """Create `directory` atomically: convert the model in a staging directory, then rename that."""
    from trailhound.models.local.onnx_export import convert_model

    download_directory, staging_directory = (
        directory.with_suffix(".download"),
        directory.with_suffix(".partial"),
    )
    _download_source_files(download_directory)
    staging_directory.mkdir(exist_ok=True)
    convert_model(download_directory, staging_directory)
    shutil.copy(download_directory / "tokenizer.json", staging_directory)
    staging_directory.rename(directory)
    shutil.rmtree(download_directory)


def _download_source_files(directory: Path) -> None:
    """Download the published files into `directory`, without sending the user's Hugging Face token."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, hf_hub_download

    # These environment variables override the function's arguments, and a huge value overflows poll().
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    print(f"Downloading the local model, once: {_REPOSITORY} (223 MB)", file=sys.stderr)
    try:
        for filename in _SOURCE_FILENAMES:
            hf_hub_download(_REPOSITORY, filename, revision=_REVISION, local_dir=directory, token=False)
    except Exception as error:  # The hub's client raises its own errors and those of two transports.
        raise ConfigurationError(
            f"The local model could not be downloaded from {constants.ENDPOINT} ({_describe_cause(error)}). "
            f"Connect once, or copy the directory {get_model_directory()} from a machine that has it."
        ) from error


def _describe_cause(error: BaseException) -> str:
    """Return the type and message of the root cause. The hub's client wraps it in a generic error."""
    while error.__cause__ is not None:
        error = error.__cause__
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
