import json

import trailhound
from tests.durability.test_upgrades import restore_data_directory
from tests.support.stored_bodies import store_bodies
from trailhound.cli import command_group

HOSTILE_HTML = "<title>Refunds</title><p>Refunds take 30 days. &#27;[2J&#x202e; [bold]now[/bold]</p>"


def run_ask(*arguments):
    command_group.main(["ask", "crawl", *map(str, arguments)], standalone_mode=False)


def test_command_prints_page_text_as_text_and_writes_records(tmp_path, capsys):
    store_bodies({"refunds": HOSTILE_HTML})
    run_ask("refund period")
    output = capsys.readouterr().out
    assert "[bold]now[/bold]" in output
    assert not {"\x1b", "\u202e"} & set(output)

    run_ask("refund period", "--json", "-o", tmp_path / "answer.jsonl")
    (record,) = json.loads(capsys.readouterr().out)["records"]
    assert record["url"] == "https://shop.example/refunds"
    assert json.loads((tmp_path / "answer.jsonl").read_text()) == record


def test_sync_handle_answers_from_store_of_format_1():
    restore_data_directory("format-1")
    with trailhound.attach_sync("finished") as crawl:
        records_before = list(crawl.records())
        assert crawl.ask("What is the title?").records
        assert list(crawl.records()) == records_before
