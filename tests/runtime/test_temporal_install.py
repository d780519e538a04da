import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from trailhound.errors import ServerError
from trailhound.runtime import temporal_install


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(temporal_install, "get_cache_directory", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def test_temporal_binary_on_path_takes_precedence(cache_directory, tmp_path):
    (tmp_path / "temporal").touch(mode=0o755)
    assert temporal_install.ensure_temporal_binary() == tmp_path / "temporal"
    assert not cache_directory.exists()


def test_temporal_binary_is_installed_once_over_a_partial_install(cache_directory, capsys):
    (cache_directory / "temporal.partial" / "prefix" / "bin").mkdir(parents=True)
    with ThreadPoolExecutor(2) as executor:
        (binary_path,) = set(executor.map(lambda _: temporal_install.ensure_temporal_binary(), range(2)))
    assert subprocess.check_output([binary_path, "--version"]).startswith(b"temporal version")
    assert "Installing temporalio-cli" in capsys.readouterr().err
    assert not (cache_directory / "temporal.partial").exists()
    assert temporal_install.ensure_temporal_binary() == binary_path
    assert capsys.readouterr().err == ""
    binary_path.unlink()  # Too large to leave in the temporary directories that pytest retains.


def test_temporal_install_error_suggests_alternatives(cache_directory):
    cache_directory.touch()
    with pytest.raises(ServerError, match=r"(?s)cannot install temporalio-cli.*on PATH"):
        temporal_install.ensure_temporal_binary()
