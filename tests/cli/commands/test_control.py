import json

from tests.cli.helpers import write_spec
from tests.support.command import BackgroundCommand, run_trailhound, run_trailhound_json
from tests.support.site import make_page
from trailhound.client.store_reader import StoredCrawl


def test_control_commands_act_on_crawl_in_another_process(serve, tmp_path):
    site, stored_crawl = serve({"*": lambda request: make_page(request.path)}), StoredCrawl("open")
    spec = write_spec(tmp_path, site.make_url(), keep_open=True)
    with BackgroundCommand("crawl", "--spec", spec, "--id", "open", "--json") as crawl:
        crawl.wait_until(lambda: site.pages)
        assert "already running" in run_trailhound("crawl", "--id", "open", expected_status=1).stderr

        assert run_trailhound("pause", "open").stdout == "Crawl open is paused.\n"
        result = run_trailhound_json("add-seeds", "open", site.make_url("/later"), site.make_url())
        assert result["accepted"] == [site.make_url("/later")]
        assert [rejection["reason"] for rejection in result["rejected"]] == ["seen before"]
        assert "stop it first" in run_trailhound("delete", "open", expected_status=2).stderr
        assert site.pages == ["/"]

        run_trailhound("resume", "open")
        assert stored_crawl.load_progress()["state"] != "paused"
        crawl.wait_until(lambda: "/later" in site.pages)

        run_trailhound("stop", "open")
        assert stored_crawl.load_progress()["ended_by"] == "user"
        assert crawl.wait() == 0
        assert json.loads(crawl.stdout)["objectives"]["titles"]["items"] == 2
    run_trailhound("delete", "open")
    assert run_trailhound_json("list") == []
