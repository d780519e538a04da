import inspect
import subprocess
import sys

import pytest

import trailhound
from trailhound.client.handle import ObjectiveHandle
from trailhound.client.sync import SyncCrawlHandle, SyncObjectiveHandle
from trailhound.errors import ConfigurationError


def get_public_members(cls):
    return {name for name in vars(cls) if not name.startswith("_")}


def test_package_exports_expected_names():
    expected_names = """Answer Candidate CrawlHandle CrawlSpec Entry FetchStatus HandledPage Layer Objective
        PageMetadata QueueKey Record Registry Seed Store TrailhoundError TrailhoundPlugin
        attach attach_sync check check_sync run start start_sync"""
    assert [getattr(trailhound, name).__name__ for name in trailhound.__all__] == expected_names.split()


def test_handles_have_expected_public_methods():
    shared_names = """add_seeds ask delete evidence export objective opened pause progress result resume stop
        stop_reason"""
    assert get_public_members(trailhound.CrawlHandle) == {
        *shared_names.split(),
        "aclose",
        "changes",
        "has_worker",
        "records",
    }
    assert get_public_members(SyncCrawlHandle) == {*shared_names.split(), "close"}
    assert (
        get_public_members(ObjectiveHandle)
        == get_public_members(SyncObjectiveHandle)
        == {"progress", "records", "stop_reason"}
    )
    assert get_public_members(trailhound.HandledPage) == {
        "collect",
        "enqueue",
        "extract",
        "extract_sync",
        "stop",
        "text",
    }


def test_package_import_loads_no_library():
    code = (
        "import sys, trailhound; print({'temporalio', 'pydantic', 'sqlalchemy', 'lxml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_start_import_does_not_load_temporal_sdk():
    """`start` imports the SDK later, while the embedded server boots."""
    code = "import sys; from trailhound import start; print('temporalio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_registry_rejects_duplicate_name():
    registry = trailhound.Registry()
    registry.handler(print)
    with pytest.raises(ConfigurationError, match="two handlers are registered as 'default'"):
        registry.handler()(print)


def test_public_function_signatures_are_inspectable():
    functions = filter(inspect.isfunction, (getattr(trailhound, name) for name in trailhound.__all__))
    parameters = {function.__name__: inspect.signature(function).parameters for function in functions}
    assert "client" in parameters["start"]
    assert "store" in parameters["attach_sync"]
