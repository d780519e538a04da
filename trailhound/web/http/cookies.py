"""Cookie jars, which isolate pages from each other and keep cookies from reaching other sites."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from http.cookies import BaseCookie, Morsel
from typing import Any, NamedTuple

import aiohttp
import yarl
from aiohttp.abc import AbstractCookieJar

from trailhound.web.domains import load_suffix_list
from trailhound.web.http.secrets import Secrets

_EMPTY_URL = yarl.URL()
_DEFAULT_PORTS = (80, 443)
_SESSION_COOKIE_NAME = re.compile(r"(?!.*[cx]srf).*(sess|token|(?<![a-z])(sid|auth)$)", re.IGNORECASE)
_OPAQUE_VALUE = re.compile(r"(?=.*\d)(?!.*(@|%40)).{16,}")


class SetCookies(NamedTuple):
    """The Set-Cookie headers of the response to `url`."""

    url: str
    headers: Sequence[str]


class SiteCookieJar(aiohttp.CookieJar):
    """An aiohttp cookie jar that applies the Public Suffix List, filled from `responses`."""

    def __init__(self, responses: Iterable[SetCookies] = ()) -> None:
        super().__init__(unsafe=True, quote_cookie=False)  # `unsafe` accepts cookies from IP address hosts.
        for url, headers in responses:
            self.update_cookies_from_headers(headers, yarl.URL(url, encoded=True))

    def update_cookies_from_headers(self, headers: Sequence[str], response_url: yarl.URL) -> None:
        # aiohttp.CookieJar's override of this method bypasses `update_cookies`; the base method calls it.
        AbstractCookieJar.update_cookies_from_headers(self, headers, response_url)

    def update_cookies(self, cookies: Any, response_url: yarl.URL = _EMPTY_URL) -> None:
        """Store `cookies`, making host-only those whose Domain would reach other sites (a public suffix)."""
        for _, cookie in cookies:
            domain = cookie["domain"].removeprefix(".")
            if domain and len(domain) <= len(
                load_suffix_list().publicsuffix(response_url.raw_host or "") or ""
            ):
                cookie["domain"] = ""
        super().update_cookies(cookies, response_url)


class CookieScope:
    """The cookies of one page's requests. What their responses set is added to `received`, and to no jar.

    `seed_jar` has the cookies that the site's seeds set, and `inherited` those of earlier redirects. With
    `is_anonymous`, the requests carry no cookie of the crawl or its login.
    """

    def __init__(
        self,
        seed_jar: SiteCookieJar | None = None,
        inherited: Sequence[SetCookies] = (),
        *,
        is_anonymous: bool = False,
    ) -> None:
        self.is_anonymous = is_anonymous
        self.seed_jar = seed_jar
        self.inherited = inherited
        self.received: list[SetCookies] = []

    def build_page_jar(self) -> SiteCookieJar | None:
        """Return a jar with the inherited and the received cookies, or None if there are none."""
        return SiteCookieJar([*self.inherited, *self.received]) if self.inherited or self.received else None


_current_scope: ContextVar[CookieScope | None] = ContextVar("cookie_scope", default=None)


def get_cookie_scope() -> CookieScope | None:
    return _current_scope.get()


@contextmanager
def use_cookie_scope(scope: CookieScope | None) -> Iterator[None]:
    """Make the current task's requests use `scope`. With None, they set cookies for the whole crawl."""
    token = _current_scope.set(scope)
    try:
        yield
    finally:
        _current_scope.reset(token)


class CookieJar(SiteCookieJar):
    """The jar of a crawl's HTTP session. It stores only the cookies that are set outside a `CookieScope`.

    A Set-Cookie header that contains a secret is dropped: a cookie also reaches other ports, subdomains and
    scripts, whereas a secret is bound to exact origins.
    """

    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._secrets = secrets
        self._session_jar: SiteCookieJar | None = None
        self._session_ports: set[int | None] = set()

    def set_session(self, responses: Sequence[SetCookies], origins: Iterable[str] = ()) -> None:
        """Replace this jar's cookies with those of a login, which no later response can overwrite.

        Cookies ignore ports, so they are withheld from other services on a host: a port must be a default
        one, or that of one of `origins`.
        """
        self.clear()
        self._session_jar = SiteCookieJar(responses) if responses else None
        self._session_ports = {*_DEFAULT_PORTS, *(yarl.URL(origin).port for origin in origins)}
        if self._session_jar is not None:
            self._secrets.set_session_tokens(
                cookie.value
                for cookie in self._session_jar
                if _SESSION_COOKIE_NAME.match(cookie.key) and _OPAQUE_VALUE.match(cookie.value)
            )

    def update_cookies_from_headers(self, headers: Sequence[str], response_url: yarl.URL) -> None:
        safe_headers = [header for header in headers if not self._secrets.contains_secret(header)]
        # Each worker requests robots.txt, so its cookies would differ between workers.
        if not safe_headers or response_url.raw_path == "/robots.txt":
            return
        if scope := get_cookie_scope():
            scope.received.append(SetCookies(str(response_url), safe_headers))
        else:
            super().update_cookies_from_headers(safe_headers, response_url)

    def filter_cookies(self, request_url: yarl.URL = _EMPTY_URL) -> BaseCookie[str]:
        """Return the cookies for `request_url`.

        In order of precedence: the page's own, the login's, its redirects', this jar's and the seeds'.
        """
        scope = get_cookie_scope()
        cookies = BaseCookie[str]() if scope and scope.is_anonymous else super().filter_cookies(request_url)
        if scope and scope.seed_jar is not None:
            crawl_cookies, cookies = cookies, scope.seed_jar.filter_cookies(request_url)
            cookies.update(crawl_cookies)
        if scope and (page_jar := scope.build_page_jar()) is not None:
            cookies.update(page_jar.filter_cookies(request_url))
        if self._session_jar is None or (scope and scope.is_anonymous):
            return cookies
        if request_url.port in self._session_ports:
            cookies.update(self._session_jar.filter_cookies(request_url))
            if scope and scope.received:
                cookies.update(SiteCookieJar(scope.received).filter_cookies(request_url))
        return cookies

    def __iter__(self) -> Iterator[Morsel[str]]:
        yield from super().__iter__()
        yield from self._session_jar or ()
        if scope := get_cookie_scope():
            yield from scope.seed_jar or ()
            yield from scope.build_page_jar() or ()
