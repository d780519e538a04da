from collections import deque
from pathlib import Path

import httpx
import lxml.html
import pytest

from trailhound import demo


def test_demo_site_links_every_page_and_has_the_price_at_depth_two():
    with demo.serve_demo_site() as home_url, httpx.Client(trust_env=False) as client:
        depths, pages, queue = {home_url: 0}, {}, deque([home_url])
        while queue:
            url = queue.popleft()
            pages[url] = lxml.html.fromstring(client.get(url).raise_for_status().content)
            pages[url].make_links_absolute(url)
            for link in pages[url].xpath("//a/@href[not(starts-with(., 'mailto:'))]"):
                assert link.startswith(home_url)
                if link not in depths:
                    depths[link] = depths[url] + 1
                    queue.append(link)
    assert len(pages) == len(list(Path(demo.__file__).with_name("site").rglob("*.html")))
    pricing_url = f"{home_url}product/pricing.html"
    assert depths[pricing_url] == 2
    assert pages[pricing_url].xpath("//tr[td='Basic']/td[2]/text()") == ["$12"]
    with pytest.raises(httpx.ConnectError):
        httpx.get(home_url, trust_env=False)
