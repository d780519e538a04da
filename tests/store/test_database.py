import pytest

from tests.store.helpers import load_store_identity
from trailhound.errors import ConfigurationError, StoreError, StoreOutageError
from trailhound.store.database import Store


def test_store_error_names_file_that_is_not_a_database(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with pytest.raises(StoreError, match=r"cannot be used.*notes\.txt"):
        load_store_identity(tmp_path / "notes.txt")


def test_store_errors_name_environment_variable_and_omit_password(postgres):
    with pytest.raises(ConfigurationError, match="TRAILHOUND_STORE"):
        Store("mysql://name:secret@127.0.0.1/crawls")
    with pytest.raises(StoreOutageError, match="TRAILHOUND_STORE") as error_info:
        load_store_identity(f"postgresql://postgres:secret@127.0.0.1:{postgres.port}/missing")
    assert "secret" not in str(error_info.value)
