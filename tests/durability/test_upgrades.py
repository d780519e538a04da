"""The stores and histories of earlier releases must open, resume and replay under this one."""

import pytest
from sqlalchemy import inspect
from temporalio.client import WorkflowHistory

import trailhound
from tests.fixtures.recordings import (
    FIXTURES_DIRECTORY,
    SPECS,
    TREE_SIZE,
    read_compressed_files,
    serve_fixed_site,
    start_model_server,
)
from tests.support.histories import replay_histories
from tests.support.tree import count_titles, count_tree_paths
from trailhound.client.store_reader import StoredCrawl
from trailhound.paths import get_data_directory
from trailhound.store import crawls
from trailhound.store.migrations import FORMAT

parametrize_formats = pytest.mark.parametrize(
    "format_name", [f"format-{number}" for number in range(1, FORMAT + 1)]
)


def restore_data_directory(format_name):
    for path, data in read_compressed_files(FIXTURES_DIRECTORY / format_name / "home").items():
        (get_data_directory() / path).parent.mkdir(parents=True, exist_ok=True)
        (get_data_directory() / path).write_bytes(data)


def load_first_run_id(crawl_id):
    with crawls.open_read_session(trailhound.Store(), crawl_id) as session:
        return session.crawl_row.opened_by.split()[0]


def get_columns(store):
    with store.open_read_connection() as connection:
        tables = inspect(connection).get_multi_columns()
    return {(table, column["name"]) for (_, table), columns in tables.items() for column in columns}


@parametrize_formats
async def test_recorded_histories_replay(format_name):
    files = read_compressed_files(FIXTURES_DIRECTORY / format_name / "histories")
    assert len(files) > 2
    await replay_histories(
        [WorkflowHistory.from_json(path.stem, data.decode()) for path, data in files.items()]
    )


@parametrize_formats
def test_migrated_store_has_same_columns_as_new_store(format_name, tmp_path):
    restore_data_directory(format_name)
    assert get_columns(trailhound.Store()) == get_columns(trailhound.Store(tmp_path / "new.sqlite"))


@parametrize_formats
async def test_recorded_finished_and_open_crawls_resume(format_name, monkeypatch):
    restore_data_directory(format_name)
    with serve_fixed_site() as requested_paths, start_model_server().patch_environment(monkeypatch):
        recorded_titles = count_titles(StoredCrawl("finished").iter_records("titles"))
        crawl = await trailhound.start({**SPECS["finished"], "limits": {"max_pages": 5}}, id="finished")
        assert (await crawl.result())["objectives"]["paths"]["items"] == 5
        assert (len(recorded_titles), len(requested_paths)) == (3, 2)
        assert count_titles(crawl.records("titles")) == {
            **recorded_titles,
            **dict.fromkeys(requested_paths, 1),
        }

        requested_paths.clear()
        recorded_titles, first_run_id = (
            count_titles(StoredCrawl("open").iter_records()),
            load_first_run_id("open"),
        )
        crawl = await trailhound.start(SPECS["open"], id="open")
        assert (await crawl.result())["pages"]["fetched"] == 3 * TREE_SIZE
        assert count_titles(crawl.records()) == count_tree_paths(TREE_SIZE, *"abc")
        assert sorted([*recorded_titles, *requested_paths]) == sorted(count_tree_paths(TREE_SIZE, *"abc"))
        assert load_first_run_id("open") == first_run_id, "the recorded workflow must continue, not restart"
