from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from trailhound.models.generative.page_lines import PageLine, build_page_lines, iter_windows, split_window
from trailhound.web.html.page import parse_page


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 2000), min_size=1, max_size=12), st.integers(1, 40))
def test_windows_and_halves_cover_all_lines_and_overlap(lengths, repeat_count):
    lines = [PageLine("x" * length, block_id=0) for length in lengths * repeat_count]
    windows = list(iter_windows(lines))
    assert (windows[0].start, windows[-1].stop) == (0, len(lines))
    assert all(previous.start < current.start < previous.stop for previous, current in pairwise(windows))
    for window in (window for window in windows if len(window) > 2):
        first, second = split_window(lines, window)
        assert window.start == first.start < second.start < first.stop < second.stop == window.stop


def test_boilerplate_is_bounded_and_keeps_footer_facts():
    menu = "".join(f"<li><a href=/c/{number}>Category {number}</a>" for number in range(2000))
    sidebar = "".join(f"<p>Comment {number} on a kettle<p>Posted by a reader" for number in range(500))
    facts = ["Call +44 20 7946 0018", "12 Mill Lane", "Leeds", "Delivery from £4", "help@shop.test"]
    footer = "".join(f"<p>{fact}</p>" for fact in facts) + f"<ul>{menu}</ul>"
    paragraphs = [f"Paragraph {number} of the article." for number in range(1000)]
    markup = (
        f"<nav><ul>{menu}</ul></nav><main><p>{'<p>'.join(paragraphs)}</main>"
        f"<aside>{sidebar}</aside><footer>{footer}</footer>"
    )
    page = parse_page("http://shop.test/", markup.encode(), "text/html; charset=utf-8")
    texts = [line.text for line in build_page_lines(page, None, include_urls=False)]
    assert {*paragraphs, *facts} <= set(texts)
    assert texts[0].startswith("Category 0 | Category 1 |")
    assert sum(map(len, texts)) - sum(map(len, paragraphs)) < 7500
