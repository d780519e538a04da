"""Finds the `temporal` binary, or installs it from conda-forge.

Run as a script with a package and a prefix, this module is the installer subprocess.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from trailhound.errors import ServerError
from trailhound.paths import get_cache_directory


def ensure_temporal_binary() -> Path:
    """Return the path of `temporal` on PATH, else in the cache, where it is installed on first use."""
    if binary_path := shutil.which("temporal"):
        return Path(binary_path).absolute()
    try:
        return ensure_conda_package("temporalio-cli", get_cache_directory() / "temporal") / "bin" / "temporal"
    except ServerError as error:
        raise ServerError(
            f"{error}\nCheck the network and run this again, or put the `temporal` command on PATH "
            "(https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS to a running server."
        ) from None


def ensure_conda_package(package: str, prefix: Path) -> Path:
    """Install `package` atomically in `prefix`, unless `prefix` exists. Return `prefix`."""
    if not prefix.exists():
        print(f"Installing {package} from conda-forge into {prefix} (once)", file=sys.stderr, flush=True)
        # A subprocess can be interrupted by Ctrl-C, and does not use the caller's event loop.
        command = [sys.executable, "-P", "-m", __name__, package, str(prefix)]
        installer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if not prefix.exists():
            raise ServerError(f"cannot install {package} from conda-forge: {installer.stderr.strip()}")
    return prefix


async def _install_package(package: str, prefix: Path, staging_directory: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [package],
        gateway=rattler.Gateway(cache_dir=staging_directory / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        staging_directory / "prefix",
        cache_dir=staging_directory / "packages",
        alternative_target_prefix=prefix,
        show_progress=False,
    )
    (staging_directory / "prefix").rename(prefix)


def _install_with_lock(package: str, prefix: Path) -> None:
    """Install `package` under a file lock, replacing any staging directory that a killed install left."""
    import asyncio

    from filelock import FileLock

    staging_directory = Path(f"{prefix}.partial")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if prefix.exists():
            return
        shutil.rmtree(staging_directory, ignore_errors=True)
        try:
            asyncio.run(_install_package(package, prefix, staging_directory))
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


if __name__ == "__main__":
    try:
        _install_with_lock(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # rattler's errors have no common base.
        sys.exit(str(error))
