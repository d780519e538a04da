"""A crawl of a cursor chain that is killed in the middle, and checked after it has grown."""

import json
import threading

from tests.support.command import BackgroundCommand, read_records, run_trailhound, run_trailhound_json
from tests.support.site import MockResponse


def test_killed_cursor_chain_resumes_and_check_finds_only_its_new_page(serve, tmp_path):
    is_released = threading.Event()
    last_number = 11

    def serve_page(request):
        if request.headers.get("authorization") != "Bearer secret-token":
            return MockResponse(status=401)
        number = int(request.path.partition("cursor=c")[2] or 0)
        if number == 6:
            is_released.wait(60)
        body = {"items": [{"id": number}], "next_cursor": f"c{number + 1}" if number < last_number else None}
        return MockResponse(json.dumps(body), headers={"Content-Type": "application/json"})

    site = serve({"*": serve_page})
    selectors = {"each": "$.items[*]", "fields": {"id": "id"}, "next": "$.next_cursor"}
    spec = {
        "seeds": [site.make_url("/api")],
        "objectives": [{"goal": "list the items", "selectors": selectors}],
        "follow": "none",
        "fetch": {"headers": {"Authorization": {"secret": "API"}}},
    }
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    arguments = "crawl", "--id", "chain", "--spec", tmp_path / "spec.json", "-o", tmp_path / "out.jsonl"
    environment = {
        "TRAILHOUND_SECRET_API": "Bearer secret-token",
        "TRAILHOUND_SECRET_API_ORIGINS": site.origin,
    }
    with BackgroundCommand(*arguments, env=environment) as command:
        command.wait_until(lambda: "/api?cursor=c6" in site.pages)
    is_released.set()
    run_trailhound(*arguments, env=environment)
    assert [record["data"]["id"] for record in read_records(tmp_path / "out.jsonl")] == list(range(12))
    assert [path for path, count in site.hits.items() if count > 1] == ["/api?cursor=c6"]

    last_number = 12
    changes = run_trailhound_json("check", "chain", env=environment)["changes"]
    assert [(change["change"], change["new"]) for change in changes] == [("added", {"id": 12})]
