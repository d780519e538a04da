"""The live progress names the hosts that the crawl is waiting for."""

from trailhound.cli.output.progress import _ProgressView
from trailhound.spec import CrawlSpec


def test_frame_names_unavailable_host():
    view = _ProgressView(None, CrawlSpec(seeds=["https://a.example/"]))
    view._rate_samples.append((0, 0))
    wait = {"host": "a.example", "reason": "outage", "cause": "http_502"}
    view.progress["waits"] = [{**wait, "next_request_at": "2030-01-01T00:00:00+00:00"}]
    lines = [line.plain for line in view.render_frame().renderables]
    assert "a.example is unavailable (http_502). The next request is at 2030-01-01 00:00:00 UTC." in lines[1]
