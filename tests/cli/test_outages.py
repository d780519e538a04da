"""Outages and transient failures, through the `trailhound` command."""

import json

from tests.support.command import read_records, run_trailhound, run_trailhound_json
from tests.support.model_server import ModelServer
from tests.support.site import MockResponse, make_page, make_titled_page

RETRY_POLICY = {"count": 1, "initial": 0.01, "outage_timeout": 0.5}


def write_spec(tmp_path, site, **settings):
    spec_path = tmp_path / "spec.json"
    spec_path.write_text(
        json.dumps({"seeds": [site.make_url()], "frontier": {"retry": RETRY_POLICY}, **settings})
    )
    return spec_path


def test_long_outage_exits_3_and_the_same_command_continues(serve, tmp_path):
    def start_outage(request):
        site.routes = {"*": MockResponse(status=502)}
        return home_page

    home_page = make_page("Home", *(f"/{number}" for number in range(40)))
    site, output_path = serve({"/": start_outage}), tmp_path / "records.jsonl"
    arguments = ("crawl", "--spec", write_spec(tmp_path, site), "-o", output_path)
    summary = run_trailhound(*arguments, expected_status=3).stdout
    assert "1 page fetched, 40 queued" in summary
    assert "is unavailable (http_502)" in summary
    assert len(read_records(output_path)) == 1
    site.routes = {"/": home_page, "*": make_titled_page}
    progress = run_trailhound_json(*arguments)
    assert progress["pages"] == {"fetched": 41, "failed": 0, "skipped": 0, "queued": 0}
    assert (progress["fetched_before_start"], len(read_records(output_path))) == (1, 41)


def test_model_that_never_responds_exits_1_and_keeps_the_output_file(serve, tmp_path):
    with ModelServer() as model:
        pass
    objective = {"goal": "list the plans", "fields": {"plan": "its name"}}
    site, output_path = serve({"/": make_page("Plans", body="<p>Basic costs $5</p>")}), tmp_path / "out.jsonl"
    output_path.write_text("earlier records")
    spec_path = write_spec(tmp_path, site, model=model.model, objectives=[objective])
    result = run_trailhound("crawl", "--spec", spec_path, "-o", output_path, expected_status=1, env=model.env)
    assert "the model has never responded" in result.stderr
    assert output_path.read_text() == "earlier records"
