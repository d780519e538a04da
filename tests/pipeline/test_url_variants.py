"""Which links of a page are variants of it."""

import pytest

from trailhound.pipeline.url_variants import find_variant_urls

SOURCE_URL = "https://a.example/log?station=north&run=7"


@pytest.mark.parametrize(
    ("queries", "variant_count"),
    [
        (["station=north&run=6", "station=north&run=8"], 0),
        (["station=north&run=8", "station=north&run=7&sort=up"], 2),
        ([f"station=north&run={number}" for number in range(6)], 6),
    ],
)
def test_previous_and_next_links_alone_are_no_variants(queries, variant_count):
    urls = [f"https://a.example/log?{query}" for query in queries]
    assert len(find_variant_urls(SOURCE_URL, urls)) == variant_count
