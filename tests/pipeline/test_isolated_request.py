"""Cookies, sign-out links and sign-in pages."""

from urllib.parse import unquote

from tests.support.site import MockResponse, make_page, make_redirect

SIGN_IN_PAGE = make_page("Sign in", body="<form><input name=user><input type=password></form>")


def make_cookie_redirect(location, cookie):
    return MockResponse(status=302, headers={"Location": location, "Set-Cookie": f"{cookie}; Path=/"})


def has_cookie(request, cookie):
    return cookie in request.headers.get("cookie", "").split("; ")


def get_titles(records):
    return sorted(record.data["title"] for record in records)


async def test_links_do_not_change_later_pages_but_seed_cookies_apply(crawls, serve):
    euro_sessions = set()

    def switch_currency(request):
        euro_sessions.add(has_cookie(request, "sid=1"))
        return make_cookie_redirect("/p/2", "currency=EUR")

    def serve_product(request):
        if not has_cookie(request, "sid=1"):
            return MockResponse(status=403)
        is_euro = has_cookie(request, "currency=EUR") or True in euro_sessions
        return make_page(f"{request.path} {'EUR' if is_euro else 'USD'}")

    home = make_page("Home", "/currency?to=EUR", "/europe", "/offer", "/p/1")
    site = serve(
        {
            "/": MockResponse(home, headers={"Set-Cookie": "sid=1"}),
            "/currency?to=EUR": switch_currency,
            "/europe": make_cookie_redirect("/p/3", "currency=EUR"),
            "/offer": MockResponse(make_page("Offer", "/p/4"), headers={"Set-Cookie": "currency=EUR"}),
            "*": serve_product,
        }
    )
    _, records = await crawls.run({"seeds": [site.make_url()], "fetch": {"concurrency": 1}})
    assert get_titles(records) == [*(f"/p/{number} USD" for number in range(1, 5)), "Home", "Offer"]


async def test_every_page_passes_its_gate(crawls, serve):
    def serve_page(request):
        if request.path.startswith("/check"):
            return make_cookie_redirect(unquote(request.path.partition("=")[2]), "ok=1")
        if has_cookie(request, "ok=1"):
            return make_page(request.path)
        return make_redirect("/consent" if "shared" in request.path else f"/check?next={request.path}")

    paths = ["/own/1", "/own/2", "/shared/1", "/shared/2"]
    site = serve(
        {"/": make_page("Home", *paths), "/consent": make_cookie_redirect("/", "ok=1"), "*": serve_page}
    )
    _, records = await crawls.run({"seeds": [site.make_url()]})
    assert get_titles(records) == [*paths, "Home"]


async def test_signed_in_crawl_keeps_session_and_does_not_store_cookies(crawls, serve, monkeypatch, tmp_path):
    links = [("/logout", "x"), ("/bye", "Abmelden"), ("/help/logout", "How to log out"), "/currency?to=EUR"]
    site = serve(
        {
            "/": MockResponse(make_page("Home", *links), headers={"Set-Cookie": "derived=derived-token"}),
            "*": lambda request: make_page(f"{request.path} {has_cookie(request, 'derived=derived-token')}"),
        }
    )
    monkeypatch.setenv("TRAILHOUND_SECRET_SHOP", "session=0123456789abcdef")
    monkeypatch.setenv("TRAILHOUND_SECRET_SHOP_ORIGINS", site.origin)
    spec = {"seeds": [site.make_url()], "fetch": {"headers": {"Cookie": {"secret": "SHOP"}}}}
    result, _ = await crawls.run(spec)
    assert site.pages == ["/", "/help/logout"]
    assert result["refused_links"] == {"sign_out": 2, "preference_switch": 1}
    # A new start has a new context, as another worker does.
    _, records = await crawls.run({**spec, "seeds": [site.make_url("/later")]})
    assert get_titles(records) == ["/help/logout True", "/later True", "Home"]
    files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert files and not any(b"derived-token" in path.read_bytes() for path in files)


async def test_seed_cookies_survive_restart_without_another_request(crawls, serve):
    site = serve(
        {
            "/": MockResponse(make_page("Home"), headers={"Set-Cookie": "region=uk"}),
            "/later": lambda request: make_page(request.headers.get("cookie")),
        }
    )
    await crawls.run({"seeds": [site.make_url()]})
    _, records = await crawls.run({"seeds": [site.make_url("/later")]})
    assert get_titles(records) == ["Home", "region=uk"] and site.pages == ["/", "/later"]


async def test_redirects_to_sign_in_page_are_reported_as_login_required(crawls, serve):
    paths = [f"/invoice/{number}" for number in range(6)]
    site = serve({"/": make_page("Home", *paths), "/login": SIGN_IN_PAGE, "*": make_redirect("/login")})
    result, records = await crawls.run({"seeds": [site.make_url()]})
    assert get_titles(records) == ["Home"]
    assert result["causes"] == {"login_required": 6}
