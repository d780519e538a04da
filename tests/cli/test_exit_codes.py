import json

import pytest

from tests.cli.helpers import make_page_chain, write_spec
from tests.support.command import run_trailhound
from trailhound.runtime.server import find_free_port


def run_rejected_command(*arguments, **options):
    """Run the command, assert that it exits with 2 and prints one error line, and return that line."""
    process = run_trailhound(*arguments, expected_status=2, **options)
    assert process.stdout == ""
    (message,) = process.stderr.splitlines()
    return message


def test_crawl_suggests_correction_for_unknown_spec_key(tmp_path):
    spec = write_spec(tmp_path, "http://127.0.0.1/", limits={"max_page": 3})
    assert (
        run_rejected_command("crawl", "--spec", spec)
        == "Error: limits: unknown key 'max_page'; did you mean 'max_pages'?"
    )


def test_crawl_rejects_invalid_url():
    assert "'no such thing' is not a web address" in run_rejected_command("crawl", "no such thing")


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["-o", "records.txt"], "must end in one of"),
        (["-o", "missing/records.csv"], "directory does not exist"),
        (["--plugins", "absent:registry"], "cannot import absent"),
    ],
)
def test_crawl_rejects_invalid_flags_before_any_request(serve, tmp_path, flags, expected_message):
    site = serve(make_page_chain(1))
    assert expected_message in run_rejected_command("crawl", site.make_url(), *flags, cwd=tmp_path)
    assert site.log == []


def test_usage_error_exits_with_2():
    assert "No such option" in run_trailhound("crawl", "--max-page", 3, expected_status=2).stderr
    assert "--seconds" in run_trailhound("pause", "any", "--seconds", -1, expected_status=2).stderr


def test_status_of_unknown_crawl_names_store_setting():
    assert "TRAILHOUND_STORE" in run_rejected_command("status", "absent")


def test_crawl_with_unreachable_seed_fails_and_keeps_output_file(tmp_path):
    seed, output_path = f"http://127.0.0.1:{find_free_port()}/", tmp_path / "records.jsonl"
    output_path.write_text("earlier")
    spec = write_spec(tmp_path, seed, frontier={"retry": 0})
    process = run_trailhound("crawl", "--spec", spec, "--json", "-o", output_path, expected_status=1)
    (message,) = process.stderr.splitlines()
    assert message.startswith(f"Error: no seed could be fetched: {seed}")
    assert json.loads(process.stdout)["state"] == "failed"
    assert output_path.read_text() == "earlier"
