import asyncio
import itertools
import socket
import threading
import time

import pytest

from tests.support.browser import (
    CORS,
    accept_preflights,
    list_item_numbers,
    make_app_html,
    make_json,
    make_script,
    render_page,
    render_url,
)
from tests.support.fetchers import expect_fetch_error, open_fetcher
from tests.support.site import MockResponse, MockSite, make_redirect

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("shared_chromium")]


@pytest.fixture
def site():
    with MockSite() as server:
        yield server


async def test_render_runs_scripts_of_already_fetched_page(site):
    def handle_search(request):
        sent = request.body.decode()
        return f"{sent} {sorted(request.headers['cookie'].split('; '))}"

    script = """
        show(location.hash); show(document.cookie); document.cookie = 'script=2';
        load('/search', {method: 'POST', body: 'plans'});
        setTimeout(() => load('/old'), 600);
        box.attachShadow({mode: 'closed'}).innerHTML = '<b>shadow <slot></slot></b>';
    """
    markup = '<link rel=stylesheet href=/a.css><img src=/a.png><p id=box>é</p><script src="/a.js"></script>'
    site.routes = {
        "/": MockResponse(
            make_app_html(script, markup), headers={"Set-Cookie": "site=1", "Content-Type": "text/html"}
        ),
        "/a.js": MockResponse(
            "document.title = 'From a script'", headers={"Content-Type": "text/javascript"}
        ),
        "/search": handle_search,
        "/old": make_redirect("/new"),
        "/new": "late",
    }
    html = (await render_page(site, path="/#/plans")).body.decode()
    for text in ("[#/plans]", "[site=1]", "[plans ['script=2', 'site=1']]", "[late]", "From a script"):
        assert text in html
    assert "<b>shadow <slot>é</slot></b>" in html
    assert sorted(site.pages) == ["/", "/a.css", "/a.js", "/new", "/old", "/search"]


async def test_other_hosts_load_without_secrets_or_cookies(site, monkeypatch):
    monkeypatch.setenv("TRAILHOUND_SECRET_KEY", "a-long-secret-value")
    monkeypatch.setenv("TRAILHOUND_SECRET_KEY_ORIGINS", site.origin)

    def handle_graphql(request):
        allowed = {"Access-Control-Allow-Headers": "content-type"} if request.path == "/graphql" else {}
        return MockResponse(request.body.decode(), headers=CORS | allowed)

    with MockSite(host="127.0.0.2") as cdn:
        accept_preflights(cdn)
        cdn.routes = {
            "/latest": MockResponse(status=302, headers={"Location": "/v1/main.js", **CORS}),
            "/v1/main.js": make_script("import {name} from './name.js'; show(name)"),
            "/v1/name.js": make_script("export const name = 'module'"),
            "/a.css": MockResponse("p {width: 77px}", headers={"Content-Type": "text/css"}),
            "/moved": make_script("show('moved')"),
            "/graphql": handle_graphql,
            "/closed": handle_graphql,
            "/own": "own",
        }
        script = f"""
            document.cookie = 'script=2'; show(box.offsetWidth); load('{cdn.make_url("/own")}');
            const options = {{method: 'POST', headers: {{'Content-Type': 'text/json'}}, body: 'query'}};
            load('{cdn.make_url("/graphql")}', options); load('{cdn.make_url("/closed")}', options);
            new Worker('/worker.js').onmessage = event => show(event.data);
        """
        markup = (
            f'<link rel=stylesheet href="{cdn.make_url("/a.css")}"><p id=box>Text</p>'
            f'<script type=module src="{cdn.make_url("/latest")}"></script><script defer src=/hop></script>'
        )
        site.routes = {
            "/": MockResponse(make_app_html(script, markup), headers={"Set-Cookie": "site=1"}),
            "/hop": make_redirect(cdn.make_url("/moved")),
            "/worker.js": make_script("fetch('/data').then(r => r.text()).then(postMessage)"),
            "/data": "worker",
        }
        html = (await render_page(site, cdn, headers={"X-Key": {"secret": "KEY"}})).body.decode()
    for text in ("[module]", "[77]", "[moved]", "[query]", "[worker]"):
        assert text in html
    assert html.count("[refused]") == 2
    assert (cdn.hits["/graphql"], cdn.hits["/closed"]) == (2, 1)  # A refused preflight stops the POST.
    assert all({"x-key", "cookie"}.isdisjoint(request.headers) for request in cdn.log)
    assert all("x-key" in request.headers for request in site.log)


async def test_subrequests_obey_robots_and_address_guard(site):
    with MockSite({"*": "x"}, host="127.0.0.2") as private:
        targets = [private.make_url("/a"), "/forbidden", "/logout"]
        site.routes = {f"/hop{number}": make_redirect(url) for number, url in enumerate(targets)}
        script = f"list.innerHTML = cards(0, 3); {[*targets, *site.routes]}.forEach(url => load(url))"
        site.routes["/"] = make_app_html(script, "<div id=list></div>")
        site.routes["/robots.txt"] = "User-agent: *\nDisallow: /forbidden"
        page = await render_page(site)
    assert page.body.count(b"[refused]") == 6
    assert {"request_private_address", "request_robots"} <= set(page.notices)
    assert private.log == []
    assert {"/forbidden", "/logout"}.isdisjoint(site.pages)


async def test_script_reads_cookie_of_subresponse_and_routes_client_side(site):
    script = "fetch('/csrf').then(() => { history.pushState(null, '', '/shop/'); show(document.cookie) })"
    site.routes = {"/": make_app_html(script), "/csrf": MockResponse(headers={"Set-Cookie": "token=1"})}
    html = (await render_page(site)).body.decode()
    assert "[token=1]" in html
    assert f'<base href="{site.make_url("/shop/")}">' in html


async def test_page_inherits_no_state_from_earlier_page(site):
    script = """
        show([document.cookie, localStorage.a, sessionStorage.a, window.name, history.length].join());
        indexedDB.databases().then(names => { show(names.length); indexedDB.open('a') });
        (onpagehide = () => { document.cookie = 'a=1'; localStorage.a = sessionStorage.a = name = 1 })();
    """
    site.routes["/"] = make_app_html(script)
    async with open_fetcher(site, render="always") as fetcher:
        first, second = [await render_url(fetcher, site.make_url()) for _ in range(2)]
    assert b"[,,,,2] [0]" in first.body
    assert second.body == first.body
    assert site.pages == ["/", "/"]


async def test_incomplete_page_fails_with_its_cause(site):
    draw = "fetch('%s').then(r => r.json()).then(n => list.innerHTML = cards(0, n))"
    heading = "<h1>Lamps</h1><p>All our lamps.</p>"
    with MockSite(host="127.0.0.2") as cdn, MockSite(host="127.0.0.3") as private:
        cdn.routes["*"] = MockResponse(status=502)
        cases = {
            f"{heading}<ul id=list></ul><script src={cdn.make_url('/a.js')}></script>": ("http_502", True),
            f"{heading}<div id=x></div><script src={private.make_url('/a.js')}></script>": (
                "render_private_address",
                False,
            ),
            make_app_html(draw % cdn.make_url("/api/lamps"), heading): ("http_502", True),
            "<div id=root></div><script src=/missing.js></script>": ("render_incomplete", False),
            make_app_html(draw % "/missing", heading): ("render_incomplete", False),
            make_app_html(f"list.innerHTML = cards(0, 9); {draw % '/fails'}", "<div id=list></div>"): (
                "http_500",
                True,
            ),
            make_app_html("", f"{heading}<div class=spinner></div>"): ("render_incomplete", False),
        }
        site.routes = {f"/{index}": markup for index, markup in enumerate(cases)}
        site.routes["/fails"] = MockResponse(status=500)
        async with open_fetcher(site, cdn, render="always") as fetcher:
            renders = (render_url(fetcher, site.make_url(f"/{index}")) for index in range(len(cases)))
            errors = await asyncio.gather(*map(expect_fetch_error, renders))
    assert [(error.cause, error.retryable) for error in errors] == list(cases.values())
    assert private.log == []


async def test_failed_adverts_and_endless_activity_do_not_fail_complete_page(site):
    is_finished = threading.Event()
    with MockSite({"*": MockResponse(status=503)}, host="127.0.0.2") as other:
        script = f"""
            list.innerHTML = cards(0, 3);
            fetch('/collect', {{method: 'POST'}}); fetch('/api/me'); fetch('/longpoll');
            fetch('{other.make_url("/w")}');
            new WebSocket('ws://' + location.host); new EventSource('/events');
            setInterval(() => clock.textContent = Date.now(), 50);
            (function poll() {{ fetch('/p?' + Date.now()).then(() => setTimeout(poll, 100)) }})();
        """
        markup = (
            f"<div id=list></div><p id=clock></p><div id=ad-slot></div><script src={other.make_url('/x.js')}>"
            "</script><div class=spinner style='display: none'></div><script src=/analytics.js></script>"
        )
        site.routes = {
            "/": make_app_html(script, markup),
            "/collect": MockResponse(status=500),
            "/analytics.js": lambda request: None,
            "/api/me": MockResponse(status=401),
            "/longpoll": lambda request: is_finished.wait(60) and None,
            "*": "x",
        }
        try:
            page = await render_page(site, other)
        finally:
            is_finished.set()
    assert list_item_numbers(page) == [0, 1, 2]
    assert page.notices == ("request_failed",)


async def test_finished_loading_indicator_does_not_fail_short_page(site):
    markup = "<h1>Lamp</h1><div id=loading>Loading…</div><p class=spinner style='opacity: 0'></p>"
    site.routes["/"] = make_app_html("loading.textContent = ''; show('$10')", markup)
    assert (await render_page(site)).notices == ()


async def test_render_waits_for_late_timer_and_polled_result(site):
    answers = iter([0, 0, 0, 0])
    poll = """(function poll() {
        fetch('/job').then(r => r.json()).then(n => n ? list.innerHTML = cards(0, n) : setTimeout(poll, 300))
    })()"""
    site.routes = {
        "/timer": make_app_html(
            "setTimeout(() => list.innerHTML = cards(0, 3), 3100)", "<h1>A</h1><ul id=list>"
        ),
        "/poll": make_app_html(poll, "<h1>B</h1><div id=list>Loading…</div>"),
        "/job": lambda request: make_json(next(answers, 3)),
    }
    async with open_fetcher(site, render="always") as fetcher:
        pages = await asyncio.gather(
            *(render_url(fetcher, site.make_url(path)) for path in ("/timer", "/poll"))
        )
    assert list(map(list_item_numbers, pages)) == [[0, 1, 2]] * 2


async def test_chromium_opens_no_direct_connections(site):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        endpoint = f"127.0.0.1:{tcp.getsockname()[1]}"
        attempts = [
            f"new WebSocket('ws://{endpoint}/')",
            f"navigator.sendBeacon('http://{endpoint}/')",
            f"new EventSource('http://{endpoint}/')",
            f"window.open('http://{endpoint}/')",
            *(
                f"new {kind}(URL.createObjectURL(new Blob([`fetch('http://{endpoint}/')`])))"
                for kind in ("Worker", "SharedWorker")
            ),
            "navigator.serviceWorker.register('/worker.js')",
            f"const urls = 'stun:127.0.0.1:{udp.getsockname()[1]}';"
            "const peer = new RTCPeerConnection({iceServers: [{urls}]});"
            "peer.createDataChannel('a'); peer.setLocalDescription()",
        ]
        markup = (
            f'<link rel=preconnect href="http://{endpoint}/"><link rel=prefetch href="http://{endpoint}/">'
            f'<iframe src="http://{endpoint}/"></iframe>'
            f'<script type=speculationrules>{{"prefetch": [{{"urls": ["http://{endpoint}/"]}}]}}</script>'
        )
        site.routes["/"] = make_app_html(
            "".join(f"try {{ {attempt} }} catch {{}}" for attempt in attempts) + "show('ran')", markup
        )
        assert b"[ran]" in (await render_page(site)).body
        for listener, receive in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()
    assert site.pages == ["/"]


async def test_subrequests_are_concurrent_up_to_per_host(site):
    barrier = threading.Barrier(3, timeout=20)

    def wait_for_others(request):
        barrier.wait()
        time.sleep(0.05)
        return "x"

    site.routes = {"/": make_app_html("for (let n = 0; n < 6; n++) load('/' + n)"), "*": wait_for_others}
    assert (await render_page(site, per_host=3)).body.count(b"[x]") == 6
    assert site.get_peak_concurrency() == 3


async def test_subrequests_obey_delay(site):
    delay = 0.2
    site.routes = {"/": make_app_html("[1, 2, 3].forEach(n => load('/' + n))"), "*": "x"}
    assert (await render_page(site, delay=delay)).body.count(b"[x]") == 3
    assert all(
        later.started_at - earlier.started_at >= delay for earlier, later in itertools.pairwise(site.log[1:])
    )


async def test_render_returns_script_navigation_without_following(site):
    site.routes["/"] = make_app_html("location.replace('/next')")
    assert (await render_page(site)).location == site.make_url("/next")
    assert site.pages == ["/"]


async def test_render_fails_if_subrequest_is_rate_limited(site):
    site.routes = {
        "/": make_app_html("load('/a'); load('/b')"),
        "*": MockResponse(status=429, headers={"Retry-After": "2"}),
    }
    error = await expect_fetch_error(render_page(site))
    assert (error.cause, error.pause_host, error.retry_after) == ("http_429", True, 2)


async def test_infinite_script_fails_only_its_page(site):
    site.routes = {"/": make_app_html("for (;;);"), "/fine": make_app_html("alert('hello'); show('fine')")}
    async with open_fetcher(site, render="auto", timeout=5) as fetcher:
        error = await expect_fetch_error(render_url(fetcher, site.make_url()))
        page = await render_url(fetcher, site.make_url("/fine"))
    assert error.cause == "render_timeout"
    assert b"[fine]" in page.body


async def test_render_returns_pdf_unchanged(site):
    site.routes["/"] = b"%PDF-1.7"
    assert (await render_page(site)).body == b"%PDF-1.7"
