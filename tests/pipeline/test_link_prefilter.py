"""Selection of the links that are rated first when a page has too many."""

import pytest

from tests.pipeline.helpers import REFUND_OBJECTIVE, REFUND_PAGE, make_urlset_response
from tests.support.model_server import ModelServer, find_passages, rate_by_keyword
from tests.support.site import make_page
from trailhound.errors import ConfigurationError
from trailhound.models import local
from trailhound.pipeline import link_prefilter
from trailhound.pipeline.link_raters import LocalLinkRater

LINKS = [(f"/fish/{n}", f"Herring catch {n}") for n in range(300)] + [("/returns", "Returns and refunds")]


@pytest.fixture
def model_server(monkeypatch):
    with ModelServer(rate_by_keyword({"/returns": 95}), find_passages("thirty days")) as model_server:
        yield model_server.patch_environment(monkeypatch)


async def crawl_and_get_rated_paths(crawls, serve, model_server, **objective):
    answer_page = make_page("Returns", body="<p>Lamps are refunded within thirty days.</p>")
    site = serve({"/": make_page("Home", *LINKS), "/returns": answer_page})
    objectives = [{"goal": "how do I get a refund?", **objective}]
    _, records = await crawls.run(
        {"seeds": [site.make_url()], "objectives": objectives, "model": model_server.model}
    )
    assert [record.url for record in records] == [site.make_url("/returns")]
    return [
        link.url.removeprefix(site.origin) for call in model_server.get_calls("rate") for link in call.links
    ]


async def test_prefilter_rates_best_links_and_defers_the_rest(crawls, serve, model_server):
    paths = await crawl_and_get_rated_paths(crawls, serve, model_server, target_items=1)
    assert "/returns" in paths
    assert len(paths) <= 256


async def test_prefilter_rates_every_deferred_link_eventually(crawls, serve, model_server):
    assert sorted(await crawl_and_get_rated_paths(crawls, serve, model_server)) == sorted(
        path for path, _ in LINKS
    )


async def test_prefilter_passes_all_links_without_local_model(crawls, serve, model_server, monkeypatch):
    def fail_to_load():
        raise ConfigurationError("The local model could not be downloaded.")

    monkeypatch.setattr(local, "load_model", fail_to_load)
    assert len(await crawl_and_get_rated_paths(crawls, serve, model_server)) == len(LINKS)


async def test_prefilter_queues_best_sitemap_links_first_and_loses_none(crawls, serve, monkeypatch):
    monkeypatch.setattr(link_prefilter, "_MAX_ESTIMATED_LINKS", 8)
    monkeypatch.setattr(LocalLinkRater, "max_links_per_page", 8)
    site = serve({"/": make_page("Home"), "/refunds": REFUND_PAGE, "*": make_page("Fish")})
    site.routes["/sitemap.xml"] = make_urlset_response(site, [*(f"/fish/{n}" for n in range(30)), "/refunds"])
    crawl = await crawls.start(
        {"seeds": [site.make_url()], "objectives": [REFUND_OBJECTIVE], "limits": {"max_pages": 2}}
    )
    assert (await crawl.result())["pages"]["queued"] == 7
    assert site.pages == ["/", "/refunds"]
    await crawls.run({"seeds": [site.make_url()], "objectives": [REFUND_OBJECTIVE]})
    assert len(site.pages) == len(set(site.pages)) == 32
