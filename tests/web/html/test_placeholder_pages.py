import pytest

from tests.support.documents import get_parse_error_cause, parse_markup


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<div id=root></div>", True),
        ("<noscript>You need to enable JavaScript to run this app.</noscript><div id=x></div>", True),
        ("<nav><a href=/>Home</a></nav><div id=app>Loading…</div><footer>Shop</footer>", True),
        ("<form style='display: none'><input name=user></form><input type=hidden>", True),
        ("<form><input name=query></form>", False),
        ("<p>This site requires JavaScript knowledge.</p>", False),
        ("<p>Learn to enable JavaScript in our class. Fee: $200</p>", False),
        ("<p>Sold out.</p>", False),
        ("<div id=app><h1>Item 7</h1></div>", False),
        ("<nav><a href=/a>A</a></nav>", False),
        ("<img src=photo.jpg>", False),
        ("<div id=app></div><noscript><p>A forum post.</p></noscript>", False),
    ],
)
def test_needs_rendering_detects_script_shells(body, expected):
    assert (
        parse_markup(f"<title>Shop</title><body>{body}<script src=app.js></script>").needs_rendering
        is expected
    )


def test_blank_page_that_preloads_a_script_needs_rendering():
    assert parse_markup("<link rel=preload as=script href=app.js><body><section></section>").needs_rendering


def test_needs_rendering_is_false_without_executable_script():
    assert not parse_markup(
        '<div id=root></div><script type="application/ld+json">{}</script>'
    ).needs_rendering


@pytest.mark.parametrize(
    "markup",
    [
        "<title>Just a moment...</title><noscript>Enable JavaScript and cookies to continue</noscript>",
        "<title>Un instant…</title><p>Patientez</p><script>window._cf_chl_opt={}</script>",
        "<h1>Checking your browser before accessing shop.example</h1>",
        "<title>Attention Required! | Cloudflare</title><p>Shop</p><p>Please complete the security check",
        "<title>Shop</title><h1>Please verify you are a human</h1><div class=g-recaptcha></div>",
    ],
)
def test_challenge_page_is_rejected_as_blocked(markup):
    assert get_parse_error_cause(markup) == "blocked"


@pytest.mark.parametrize(
    "markup",
    [
        "<title>Just a moment</title><p>A short poem.",
        "<h1>Contact</h1><form><label>Verify you are human</label><div class=g-recaptcha></div></form>",
        "<h1>Item 7</h1><script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script>",
        f"<h1>Are you a robot?</h1><p>{'An essay on captchas. ' * 80}",
    ],
)
def test_challenge_detection_accepts_similar_content(markup):
    assert parse_markup(markup).blocks
