"""Real documentation sites, from Debian packages."""

import subprocess
import tempfile
from pathlib import Path

import msgspec
import platformdirs

CACHE_DIRECTORY = platformdirs.user_cache_path("trailhound-benchmarks")


class DebianSite(msgspec.Struct, frozen=True):
    """A static site in one version of a Debian package."""

    package: str
    version: str
    root: str
    """The site's directory, relative to the root of the package."""
    start: str
    """The home page, relative to `root`."""

    def unpack(self) -> Path:
        """Return the site's directory. The package is downloaded once and never installed."""
        directory = CACHE_DIRECTORY / f"{self.package}_{self.version}"
        if not directory.exists():
            CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as temp_directory:
                requirement = f"{self.package}={self.version}"
                if subprocess.run(["apt-get", "download", "-qq", requirement], cwd=temp_directory).returncode:
                    raise SystemExit(f"apt-get cannot download {requirement}; unpack it into {directory}.")
                (archive,) = Path(temp_directory).glob("*.deb")
                subprocess.run(["dpkg-deb", "-x", archive, "files"], cwd=temp_directory, check=True)
                Path(temp_directory, "files").rename(directory)
        return directory / self.root


SQLITE_SITE = DebianSite(
    package="sqlite3-doc", version="3.40.1-2+deb12u2", root="usr/share/doc/sqlite3", start="index.html"
)
