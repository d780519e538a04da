import re
import signal
import subprocess
import sys
import tracemalloc

import pytest
import yaml

from tests.durability.test_upgrades import restore_data_directory
from tests.support.command import read_records, run_trailhound
from tests.support.crawls import wait_until
from tests.support.site import MockResponse, make_page
from tests.support.stored_crawls import (
    FETCHED_AT,
    HOME_URL,
    make_page_records,
    make_page_row,
    store_crawl,
)
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import InputError, TrailhoundError
from trailhound.exports import check_export_path, export_directory
from trailhound.exports.page_paths import build_page_path
from trailhound.records.types import PageMetadata, Record

KILLED_EXPORT = """
import itertools, os, pathlib, signal, sys
from tests.exports.test_directory import export_pages
write_counts = itertools.count(1)
write_bytes = pathlib.Path.write_bytes
def write_and_kill(path, content):
    if next(write_counts) < 3:
        return write_bytes(path, content)
    write_bytes(path, content[:20])
    os.kill(os.getpid(), signal.SIGKILL)
pathlib.Path.write_bytes = write_and_kill
export_pages(pathlib.Path(sys.argv[1]), *"abcde", text="new")
"""


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "pages"


def make_record(name, text="text", metadata=None):
    data = {"title": name, "text": text}
    return Record("pages", data, HOME_URL + name, "shop.example", "", FETCHED_AT, metadata=metadata)


def export_pages(directory, *names, text="text"):
    return export_directory(directory, [make_record(name, text) for name in names], crawl_id="crawl")


def get_file(directory, name):
    return directory / build_page_path(HOME_URL + name)


def read_page(path):
    _, front_matter, body = path.read_text().split("---", 2)
    return yaml.safe_load(front_matter), body.strip()


def store_pages(crawl_id, names, other_rows=()):
    rows = [make_page_row(HOME_URL + name) for name in names]
    records = [make_page_records("pages", row.url, ({"title": "T", "text": "text"}, "")) for row in rows]
    return store_crawl(page_rows=[*rows, *other_rows], page_records=records, id=crawl_id)


@pytest.mark.parametrize(
    "text",
    [
        "no",
        "1e3",
        "2026-01-02",
        "null",
        "a\n---\nurl: b",
        "a ------ b",
        "!!int &a *b #c",
        '"\\',
        "\x00\x85\u2028\uffff😀",
    ],
)
def test_front_matter_keeps_text_as_text(output_directory, text):
    record = make_record("a", metadata=PageMetadata(title=text, description=text, language="no"))
    export_directory(output_directory, [record], crawl_id="007")
    values, body = read_page(get_file(output_directory, "a"))
    assert [values[key] for key in ("title", "description", "language", "crawl")] == [text, text, "no", "007"]
    assert (values["url"], values["published_at"], body) == (record.url, None, "text")


def test_records_of_all_objectives_are_grouped_by_page(output_directory):
    records = [
        Record(objective, data, HOME_URL + name, "shop.example", "", FETCHED_AT)
        for objective, name, data in [
            ("plans", "a", {"name": "Basic"}),
            ("plans", "b", {"name": "Team"}),
            ("plans", "a", {"name": "Pro"}),
            ("refunds", "a", "Within 30 days"),
        ]
    ]
    assert export_directory(output_directory, records, crawl_id="crawl") == 4
    _, body = read_page(get_file(output_directory, "a"))
    expected = ["# plans", "Basic", "Pro", "# refunds", "Within 30 days"]
    assert re.findall("|".join([*expected, "Team"]), body) == expected
    assert "Team" in read_page(get_file(output_directory, "b"))[1]


def test_repeated_export_replaces_only_changed_unedited_files(output_directory, caplog):
    export_pages(output_directory, "same", "changed", "edited", text="old\r\nline")
    same, changed, edited = (get_file(output_directory, name) for name in ("same", "changed", "edited"))
    edited.write_bytes(edited.read_bytes() + b"My note")
    changed.write_bytes(changed.read_bytes().replace(b"\n", b"\r\n"))
    (notes := same.with_name("notes.md")).write_text("Mine")
    inode = same.stat().st_ino
    records = [
        make_record("same", "old\r\nline"),
        make_record("changed", "new"),
        make_record("edited", "new"),
    ]
    assert export_directory(output_directory, records, crawl_id="crawl") == 2
    assert (same.stat().st_ino, read_page(changed)[1], notes.read_text()) == (inode, "new", "Mine")
    assert edited.read_text().endswith("My note")
    assert str(edited) in caplog.text


def test_only_files_of_pages_known_to_be_gone_are_deleted(output_directory, caplog):
    names = ["kept", "gone", "edited", "unreached", "unavailable", "unmatched"]
    store_pages("first", names).export_records(f"{output_directory}/")
    get_file(output_directory, "edited").write_text("Mine")
    rows = [
        make_page_row(HOME_URL + "gone", "failed", "http_404"),
        make_page_row(HOME_URL + "edited", "failed", "http_410"),
        make_page_row(HOME_URL + "unavailable", "failed", "http_503"),
        make_page_row(HOME_URL + "unmatched"),
    ]
    store_pages("second", ["kept"], rows).export_records(output_directory)
    assert [name for name in names if not get_file(output_directory, name).exists()] == ["gone"]
    assert "and 3 more" in caplog.text


def test_file_is_deleted_when_its_crawl_no_longer_has_records_for_the_page(output_directory):
    export_pages(output_directory, "a", "b")
    store_pages("crawl", ["a"], [make_page_row(HOME_URL + "b")]).export_records(output_directory)
    assert list(output_directory.rglob("*.md")) == [get_file(output_directory, "a")]


def test_symbolic_links_are_not_followed(output_directory, tmp_path):
    other_directory = tmp_path / "other"
    export_pages(other_directory, "docs/a", "docs/gone", "b")
    contents = {path: path.read_bytes() for path in other_directory.rglob("*.md")}
    (output_directory / "shop.example").mkdir(parents=True)
    (output_directory / "shop.example/docs").symlink_to(other_directory / "shop.example/docs")
    get_file(output_directory, "b").symlink_to(get_file(other_directory, "b"))
    records = [make_record(name, "new") for name in ("docs/a", "b", "z")]
    with pytest.raises(TrailhoundError, match=r"symbolic link.* and 1 more"):
        export_directory(output_directory, records, crawl_id="crawl", gone_urls=[HOME_URL + "docs/gone"])
    assert {path: path.read_bytes() for path in other_directory.rglob("*.md")} == contents
    assert read_page(get_file(output_directory, "z"))[1] == "new"


def test_killed_export_leaves_only_complete_files(output_directory):
    export_pages(output_directory, *"abcde", text="old")
    result = subprocess.run([sys.executable, "-c", KILLED_EXPORT, output_directory], check=False)
    assert result.returncode == -signal.SIGKILL
    bodies = [read_page(path)[1] for path in sorted(output_directory.rglob("*.md"))]
    assert bodies == ["new", "new", "old", "old", "old"]
    assert export_pages(output_directory, *"abcde", text="new") == 5


def test_memory_does_not_grow_with_page_count(output_directory):
    records = (make_record(str(index), "x" * 100_000) for index in range(100))
    tracemalloc.start()
    try:
        assert export_directory(output_directory, records, crawl_id="crawl") == 100
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["file/", "file/pages/", "missing/pages/", "dangling/", "x" * 300 + "/"])
def test_bad_directory_is_refused(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    with pytest.raises(InputError, match=name[:4]):
        check_export_path(f"{tmp_path}/{name}")


def test_store_of_format_1_exports(output_directory):
    restore_data_directory("format-1")
    stored_crawl = StoredCrawl("finished")
    stored_crawl.export_records(f"{output_directory}/")
    pages = [read_page(path)[0] for path in output_directory.rglob("*.md")]
    assert {page["url"] for page in pages} == {record.url for record in stored_crawl.iter_records()}
    assert {(bool(page["title"]), page["language"]) for page in pages} == {(True, None)}


async def test_changed_date_updates_metadata_only(crawls, serve, output_directory, tmp_path):
    days = iter(["01"])

    def serve_news(request):
        if request.headers.get("if-none-match") == '"02"':
            return MockResponse(status=304)
        day = next(days, "02")
        meta = f'<meta property="article:modified_time" content="2026-03-{day}">'
        return MockResponse(
            make_page("News", body=meta), headers={"ETag": f'"{day}"', "Content-Language": "de"}
        )

    site = serve({"/": serve_news})
    seeds = [{"url": site.make_url("/"), "tag": "news"}]
    crawl = await crawls.start({"seeds": seeds, "frontier": {"revisit": {"news": 0.1}}})
    await wait_until(lambda: site.hits["/"] >= 4)
    await crawl.stop()
    await crawl.result()
    assert list(crawl.changes()) == []
    assert await crawl.export(f"{output_directory}/") == await crawl.export(tmp_path / "pages.jsonl") == 1
    (record,) = read_records(tmp_path / "pages.jsonl")
    (path,) = output_directory.rglob("*.md")
    assert set(record["data"]) == {"title", "text"}
    assert (record["metadata"]["modified_at"], record["metadata"]["language"]) == ("2026-03-02", "de")
    assert record["metadata"].items() <= read_page(path)[0].items()


def test_command_creates_directory_for_trailing_slash(output_directory):
    store_pages("crawl", ["a", "a/b"])
    run_trailhound("export", "crawl", "-o", f"{output_directory}/")
    assert len(list(output_directory.rglob("*.md"))) == 2
