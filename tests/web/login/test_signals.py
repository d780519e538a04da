import pytest

from trailhound.web.http.response import Response
from trailhound.web.login.signals import LoginMarkers, Signal, detect_signal

URL = "https://shop.test/orders"
MARKERS = LoginMarkers(["https://shop.test/login", "https://shop.test/index.php?route=enter"], ["pw"])
FORM = '<form action="/login"><input name="user"><input type="password" name="pw"></form>'


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("/login/?next=/orders", Signal.LOGIN_DEMANDED),
        ("/index.php?route=enter&back=1", Signal.LOGIN_DEMANDED),
        ("/index.php?route=orders", None),
        ("https://sso.other.test/", Signal.DENIED),
        ("/?session=expired", Signal.DENIED),
        ("/orders/", None),
    ],
)
def test_detect_signal_in_redirect(location, expected):
    assert detect_signal(Response(URL, 302, location=location), MARKERS) is expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (f"<h1>Shop</h1>{FORM}", Signal.LOGIN_DEMANDED),
        ('<meta http-equiv="refresh" content="0; url=/login">', Signal.LOGIN_DEMANDED),
        ("<script>window.location.href = '/login';</script>", Signal.LOGIN_DEMANDED),
        (f"<header>{FORM}</header><h1>Lamp</h1><p>Members see prices.</p>", Signal.PUBLIC_VIEW),
        ('<h1>Lamp</h1><a href="/login">Log in</a>', Signal.PUBLIC_VIEW),
        ('<h1>Lamp</h1><a href="/login">Switch user</a><a href="/logout">Exit</a>', None),
        ('<h1>Delete</h1><form action="/delete"><input type="password" name="pw"></form>', None),
        ("<h1>Orders</h1><p>Last login: Monday</p>", None),
    ],
)
def test_detect_signal_in_page(html, expected):
    assert detect_signal(Response(URL, 200, "text/html", html.encode()), MARKERS) is expected


def test_detect_signal_ignores_redirect_within_account_host():
    response = Response("https://account.shop.test/orders", 301, location="/orders/")
    assert detect_signal(response, MARKERS) is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"success": false, "error": "Not logged in"}', Signal.DENIED),
        (b'{"data": null, "errors": [{"message": "UNAUTHENTICATED"}]}', Signal.DENIED),
        (b'{"code": 401, "message": "Please retry"}', Signal.DENIED),
        (b'{"error": "rate limit"}', None),
        (b'{"items": [{"title": "Session expired"}]}', None),
        (b'{"error": "\xff"}', None),
        (b"[" * 2000, None),
    ],
)
def test_detect_signal_in_json_with_status_200(body, expected):
    assert detect_signal(Response(URL, 200, "application/json", body), MARKERS) is expected
