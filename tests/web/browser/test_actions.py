import asyncio

import pytest

from tests.support.browser import (
    list_item_numbers,
    make_app_html,
    make_json,
    render_page,
    render_url,
)
from tests.support.fetchers import expect_fetch_error, open_fetcher
from tests.support.site import MockResponse, MockSite

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("shared_chromium")]

LIST = "<h1>Lamps</h1><div id=list></div><p id=count></p>"
BUTTON = f"{LIST}<button id=more>Load more</button>"
TALL_CARDS = "<style>.card {height: 100px}</style>"
START = "let n = 10; list.innerHTML = cards(0, 10);"
APPEND = "list.insertAdjacentHTML('beforeend', cards(n, n += 10)); count.textContent = `Showing ${n}`;"
REPEAT = [{"click": "#more", "repeat": True}]
INFINITE_SCROLL = make_app_html(
    f"{START} new IntersectionObserver(([entry]) => entry.isIntersecting && n < 30"
    f" && fetch('/api?offset=' + n).then(() => {{ {APPEND} }})).observe(end)",
    f"{TALL_CARDS}{LIST}<p id=end>Loading…</p>",
)


@pytest.fixture
def site():
    with MockSite({"*": make_json([])}) as server:
        yield server


async def render_all(site, pages, actions):
    """Render each of the HTML `pages` with `actions`, in one browser. Return the responses by name."""
    site.routes |= {f"/{name}": markup for name, markup in pages.items()}
    async with open_fetcher(site, actions=actions) as fetcher:
        responses = await asyncio.gather(*(render_url(fetcher, site.make_url(f"/{name}")) for name in pages))
    return dict(zip(pages, responses, strict=True))


async def test_repeated_click_keeps_every_item_once(site):
    def handle_postback(request):
        start = int(request.body.decode().partition("=")[2] or 0)
        form = f"<form method=post><button id=more name=start value={start + 10}>Next</button></form>"
        return make_app_html(f"list.innerHTML = cards({start}, {start + 10})", LIST + form * (start < 20))

    handlers = {
        "removed": f"fetch('/api').then(() => {{ {APPEND} if (n == 30) more.remove() }})",
        "stays": f"{{ if (n < 30) {{ {APPEND} }} }}",
        "replaces": "{ list.innerHTML = cards(n, n += 10); more.disabled = n == 30 }",
        "wraps": "list.innerHTML = cards(n %= 30, n += 10)",
    }
    overlay = "<div style='position: fixed; inset: 0'></div>"
    pages = {
        name: make_app_html(f"{START} more.onclick = () => {handler}", BUTTON + overlay)
        for name, handler in handlers.items()
    }
    pages |= {"postback": handle_postback, "absent": make_app_html("list.innerHTML = cards(0, 30)", LIST)}
    responses = await render_all(site, pages, REPEAT)
    results = {name: (list_item_numbers(page), page.notices) for name, page in responses.items()}
    assert results == dict.fromkeys(pages, (list(range(30)), ()))


async def test_scroll_keeps_every_item_once(site):
    virtual_script = """
        (panel.onscroll = () => {
            const first = Math.floor(panel.scrollTop / 100);
            list.style.paddingTop = first * 100 + 'px';
            list.innerHTML = cards(first, Math.min(first + 7, 30));
        })()"""
    panel = "<div id=panel style='height: 600px; overflow: auto'><div style='height: 3000px'><div id=list>"
    short_script = f"{START} onscroll = () => setTimeout(() => {{ if (n < 30) {{ {APPEND} }} }}, 100)"
    pages = {
        "infinite": INFINITE_SCROLL,
        "virtual": make_app_html(virtual_script, f"{TALL_CARDS}<style>h2 {{margin: 0}}</style>{panel}"),
        "short": make_app_html(short_script, f"<style>.card * {{display: inline}}</style>{LIST}"),
    }
    responses = await render_all(site, pages, [{"scroll": True}])
    results = {name: (list_item_numbers(page), page.notices) for name, page in responses.items()}
    assert results == dict.fromkeys(pages, (list(range(30)), ()))


async def test_unused_scrolling_is_noticed_without_a_request(site):
    site.routes["/"] = INFINITE_SCROLL
    page = await render_page(site)
    assert (list_item_numbers(page), page.notices) == (list(range(10)), ("unused_scroll",))
    assert site.pages == ["/"]


async def test_limit_and_navigation_are_noticed(site):
    pages = {
        "endless": make_app_html(f"{START} more.onclick = () => {{ {APPEND} }}", BUTTON),
        "exact": make_app_html(f"{START} more.onclick = () => {{ {APPEND} more.hidden = n == 30 }}", BUTTON),
        "navigates": make_app_html(f"{START} more.onclick = () => location.search = 'page=2'", BUTTON),
    }
    responses = await render_all(site, pages, [REPEAT[0] | {"limit": 2}])
    assert {name: (len(list_item_numbers(page)), page.notices) for name, page in responses.items()} == {
        "endless": (30, ("action_limit",)),
        "exact": (30, ()),
        "navigates": (10, ("action_link",)),
    }
    assert site.make_url("/navigates?page=2").encode() in responses["navigates"].body


async def test_actions_run_in_order_and_fail_truthfully(site):
    late_button = "setTimeout(() => more.className = 'ready', 3100);"
    site.routes |= {
        "/late": make_app_html(f"{START} {late_button} more.onclick = () => {{ {APPEND} }}", BUTTON),
        "/missing": make_app_html(START, LIST),
        "/fails": make_app_html(
            f"{START} more.className = 'ready'; more.onclick = () => fetch('/api')", BUTTON
        ),
        "/api": MockResponse(status=502),
    }
    actions = [{"wait_for": "//button[@class='ready']"}, {"click": "button:contains('Load more')"}]
    async with open_fetcher(site, actions=actions) as fetcher:
        late, missing, fails = await asyncio.gather(
            render_url(fetcher, site.make_url("/late")),
            *(
                expect_fetch_error(render_url(fetcher, site.make_url(path)))
                for path in ("/missing", "/fails")
            ),
        )
    assert list_item_numbers(late) == list(range(20))
    assert (missing.cause, missing.retryable) == ("wait_for_missing", False)
    assert (fails.cause, fails.retryable) == ("http_502", True)
