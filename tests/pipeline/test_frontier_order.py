"""The order in which URLs are fetched."""

import pytest

from tests.pipeline.helpers import SEQUENTIAL_FETCH
from tests.support.site import make_page, make_titled_page


@pytest.mark.parametrize(("order", "expected"), [("priority", "bdac"), ("fifo", "abcd"), ("lifo", "dcba")])
async def test_frontier_order_sets_fetch_order(crawls, serve, order, expected):
    site = serve({"*": make_titled_page})
    seeds = [{"url": site.make_url(f"/{name}"), "priority": 5 if name in "bd" else 0} for name in "abcd"]
    await crawls.run({"seeds": seeds, "frontier": {"order": order}, "fetch": SEQUENTIAL_FETCH})
    assert site.pages == [f"/{name}" for name in expected]


async def test_frontier_scorers_are_summed_and_best_link_is_fetched_first(crawls, serve):
    links = [f"/news/{number}" for number in range(197)]
    site = serve({"/": make_page("Home", *links, "/team", "/plans", "/team/plans"), "*": make_titled_page})
    scored = []

    @crawls.registry.scorer
    def team(link):
        scored.append(link.url)
        return "team" in link.url

    frontier = {"score": [{"keywords": ["plans"], "weight": 10}, {"name": "team", "weight": 3}, "shallow"]}
    spec = {
        "seeds": [site.make_url()],
        "frontier": frontier,
        "fetch": SEQUENTIAL_FETCH,
        "limits": {"max_pages": 5},
    }
    await crawls.run(spec)
    assert site.pages == ["/", "/team/plans", "/plans", "/team", "/news/0"]
    assert len(scored) == len(set(scored)) == 201
