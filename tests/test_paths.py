import stat

import pytest

from trailhound.errors import ConfigurationError
from trailhound.paths import get_cache_directory, get_data_directory


def test_get_data_directory_creates_private_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAILHOUND_HOME", str(tmp_path / "new" / "home"))
    assert get_data_directory() == tmp_path / "new" / "home"
    assert stat.S_IMODE(get_data_directory().stat().st_mode) == 0o700
    assert not get_cache_directory().is_relative_to(get_data_directory())


def test_get_data_directory_error_names_environment_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRAILHOUND_HOME", str(tmp_path / "file"))
    with pytest.raises(ConfigurationError, match="TRAILHOUND_HOME"):
        get_data_directory()
