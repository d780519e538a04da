"""The URLs and labels that start, end or change a session."""

import pytest

from trailhound.web.session_urls import is_preference_url, is_sign_in_url, is_sign_out_label, is_sign_out_url

ORIGIN = "https://a.example"


def select_matches(predicate, paths):
    return [path for path in paths.split() if predicate(ORIGIN + path)]


def test_sign_out_urls_are_distinguished_from_articles_and_searches():
    actions = (
        "/logout /users/sign_out /Account/LogOff /konto/abmelden.php /d%C3%A9connexion /cerrar-sesion/ "
        "/blog/wp-login.php?action=logout /index.php?route=account/logout /?logout=1 "
        "/session/destroy /#/logout"
    )
    assert select_matches(is_sign_out_url, actions) == actions.split()
    articles = "/how-to-log-out /help/logout /docs/api/sign-out /search?q=logout /logout-guide /dialogout"
    assert select_matches(is_sign_out_url, articles) == []


@pytest.mark.parametrize(
    "label",
    ["Log out", "Sign Out (alice)", "→ Abmelden", "Se déconnecter", "Cerrar sesión", "ログアウト", "Выйти"],
)
def test_sign_out_label_matches(label):
    assert is_sign_out_label(label)


@pytest.mark.parametrize("label", ["How to log out", "Logging out", "Log out problems", "Checkout", ""])
def test_label_about_signing_out_does_not_match(label):
    assert not is_sign_out_label(label)


def test_sign_in_urls():
    urls = "/login?next=/a /users/sign_in /wp-login.php /oauth2/authorize /o?redirect_uri=x /anmelden"
    assert select_matches(is_sign_in_url, urls) == urls.split()
    assert select_matches(is_sign_in_url, "/help/login /blogin /login-tips /authors") == []


def test_preference_urls():
    urls = "/currency?to=EUR /set-language/de /lang/de /p/7?currency=EUR /directory/currency/switch/EUR"
    assert select_matches(is_preference_url, urls) == urls.split()
    assert select_matches(is_preference_url, "/currency /country/france /p?id=7&lang=en /curry?to=1") == []
