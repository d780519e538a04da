"""Every name that a release wrote to a store, a checkpoint or a workflow history must still be read.

The golden file has one line for each value of format 1: its path in the encoded JSON, and its type. A field
of an array-encoded struct has its index in the path, and its Python name after `#`, which may change.
"""

import re
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect
from temporalio import workflow

from tests.support.frontiers import make_frontier
from trailhound import errors
from trailhound.engine import jobs
from trailhound.engine.engine import AddSeedsResult
from trailhound.engine.plan import CrawlRef
from trailhound.engine.state import _Checkpoint
from trailhound.extraction.replay.template_state import TemplateState
from trailhound.frontier import outages, queue, traps_v1, unreachable
from trailhound.frontier.layer import Layer
from trailhound.records.merge import RecordSource
from trailhound.records.types import Change
from trailhound.store.pages import PageRow
from trailhound.store.record_writer import WriteResult
from trailhound.store.schema import metadata
from trailhound.workflows.crawl import Crawl
from trailhound.workflows.crawl_loop import ContinueAsNewInput

GOLDEN_FILE = Path(__file__).parents[1] / "fixtures" / "format-1" / "persisted-names.txt"
ROOT_TYPES = {
    "crawl_ref": CrawlRef,
    "checkpoint": _Checkpoint,
    "continue_as_new": ContinueAsNewInput,
    "add_seeds_result": AddSeedsResult,
    "layer:Queue": queue._QueueState,
    "layer:Outages": unreachable._UnreachableHostLayerState,
    "layer:HostHealth": outages._OutageLayerState,
    "layer:Traps": traps_v1._TrapLayerState,
    "table:learned": TemplateState,
    "table:records": RecordSource,
    "table:harvests": WriteResult,
    "table:changes": Change,
}
ERROR_TYPES = ("InputError", "ConfigurationError", "StoreError", "PluginError", "CrawlFailedError")


def describe_type(path, info):
    """Yield the golden file's lines for a value of the msgspec type `info` at `path`."""
    if isinstance(info, inspect.StructType | inspect.NamedTupleType):
        is_array = getattr(info, "array_like", True)
        if getattr(info, "tag", None):
            yield f"{path} tag {info.tag_field}={info.tag}"
        for index, field in enumerate(info.fields):
            field_path = f"{path}.{index if is_array else field.encode_name}"
            default = "" if field.default is msgspec.NODEFAULT else f"={field.default!r}"
            presence = "required" if field.required else f"optional{default}"
            yield f"{field_path} {presence}" + (f" #{field.name}" if is_array else "")
            yield from describe_type(field_path, field.type)
    elif isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from describe_type(path, member)
    elif isinstance(info, inspect.TupleType):
        for index, item_type in enumerate(info.item_types):
            yield from describe_type(f"{path}.{index}", item_type)
    elif isinstance(info, inspect.CollectionType):
        yield from describe_type(f"{path}[]", info.item_type)
    elif isinstance(info, inspect.DictType):
        yield from describe_type(f"{path}{{}}", info.value_type)
    elif isinstance(info, inspect.LiteralType):
        yield from (f"{path} is {value!r}" for value in info.values)
    elif not isinstance(info, inspect.AnyType):
        yield f"{path} is {type(info).__name__}"


def list_persisted_names():
    roots = dict(ROOT_TYPES)
    for job_type in jobs.Job.__subclasses__():
        roots[f"{job_type.activity}:job"] = job_type
        roots[f"{job_type.activity}:result"] = job_type.result_type
    for path, root_type in roots.items():
        yield from describe_type(path, inspect.type_info(root_type))
    yield from (f"layer {key}" for key in make_frontier().save())
    for table in metadata.tables.values():
        yield from (f"column {table.name}.{column.name}" for column in table.columns)
    definition = workflow._Definition.must_from_class(Crawl)
    yield f"workflow {definition.name}"
    yield from (f"signal {name}" for name in definition.signals if name)
    yield from (f"query {name}" for name in definition.queries)
    yield from (f"update {name}" for name in definition.updates)
    yield f"memo {jobs.STORE_MEMO}"
    yield from (f"error {getattr(errors, name).__name__}" for name in ERROR_TYPES)


def strip_python_names(lines):
    return {line.partition(" #")[0] for line in lines}


def map_array_indexes(lines):
    """Return the index of each field of an array-encoded struct, by the struct's path and the field name."""
    matches = filter(None, (re.fullmatch(r"(\S+)\.(\d+) .* #(\w+)", line) for line in lines))
    return {(match[1], match[3]): match[2] for match in matches}


@pytest.fixture(scope="module")
def golden():
    return GOLDEN_FILE.read_text().splitlines()


@pytest.fixture(scope="module")
def current():
    return list(list_persisted_names())


def test_format_1_names_types_and_defaults_are_unchanged(golden, current):
    assert strip_python_names(golden) - strip_python_names(current) == set()


def test_array_encoded_fields_keep_their_indexes(golden, current):
    expected, actual = map_array_indexes(golden), map_array_indexes(current)
    assert {field: actual.get(field, index) for field, index in expected.items()} == expected


def test_fields_added_to_format_1_structs_have_defaults(golden, current):
    struct_paths = {line.split()[0].rpartition(".")[0] for line in golden}
    added = strip_python_names(current) - strip_python_names(golden)
    required_paths = [line.split()[0] for line in added if line.endswith(" required")]
    assert [path for path in required_paths if path.rpartition(".")[0] in struct_paths] == []


def test_page_row_fields_are_the_columns_of_the_pages_table():
    assert ["number", "crawl", *PageRow._fields] == [
        column.name for column in metadata.tables["pages"].columns
    ]


def test_user_layer_is_saved_under_its_class_name():
    class FirstHundred(Layer):
        def save(self):
            return 100

    assert make_frontier(user_layers=[FirstHundred]).save()["FirstHundred"] == 100
