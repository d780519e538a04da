"""Signs in once: requests the form page, submits the form, and follows the redirects."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from w3lib.encoding import html_encoding

from trailhound.errors import LoginError
from trailhound.spec.fetch import LoginSpec, Secret
from trailhound.urls import get_origin, resolve_request_url
from trailhound.web.errors import FetchError, UnreadableError
from trailhound.web.html.notices import take_snapshot
from trailhound.web.html.page import Page, parse_page
from trailhound.web.http.client import HttpClient, StreamedResponse
from trailhound.web.http.cookies import SetCookies, SiteCookieJar, use_cookie_scope
from trailhound.web.http.response import Response, build_response, check_status
from trailhound.web.http.secrets import get_variable_name
from trailhound.web.login.forms import Form, FormRequest, select_login_form
from trailhound.web.login.signals import LoginMarkers, Signal, detect_page_signal, has_sign_out_control

_MAX_REDIRECTS = 20
_MAX_FORM_STEPS = 3
_MAX_BODY_BYTES = 8 * 2**20
_MAX_ERROR_PAGE_LENGTH = 1500
_REFUSAL_MESSAGE = re.compile(
    r"(invalid|incorrect|wrong|bad|unknown)\W(\w+\W){0,4}(password|credentials|login|user ?name)"
    r"|(password|credentials)\W(\w+\W){0,4}(invalid|incorrect|wrong)"
    r"|(log ?in|sign.?in|authentication) (has )?failed|account (is|has been) (locked|disabled|suspended)",
    re.IGNORECASE,
)


class LoginResult(Struct):
    """A session that the site has not refused."""

    cookies: list[SetCookies]
    markers: LoginMarkers
    origins: list[str]
    """The origins that the login visited."""
    landing_url: str | None
    """The page that the login redirected to."""
    is_confirmed: bool
    """Whether that page offered to sign out, which shows that the credentials are right."""


class _Landing(NamedTuple):
    """The end of a chain of redirects. `page` is None if the response is an error or is unreadable."""

    url: str
    method: str
    page: Page | None
    error: FetchError | None
    charset: str


def make_refusal_error(login: LoginSpec, observation: str) -> LoginError:
    """Return the error for credentials that the site did not accept, as `observation` shows."""
    variables = ", ".join(get_variable_name(secret) for secret in login.secrets.values())
    return LoginError(
        f"the login at {strip_query(login.url)} was refused: {observation}. It is not tried again, so that "
        f"the account is not locked. Check fetch.login.fields and {variables}, then start the crawl again"
    )


def strip_query(url: str) -> str:
    """Return `url` for a message, without the parameters that may hold a token."""
    return re.split(r"[?;#]", url)[0][:200]


class LoginFlow:
    """One attempt to sign in. `wait_for_delay` is awaited with the URL before each request."""

    def __init__(
        self, login: LoginSpec, client: HttpClient, wait_for_delay: Callable[[str], Awaitable[None]]
    ) -> None:
        self._login = login
        self._client = client
        self._secrets = client.secrets
        self._wait_for_delay = wait_for_delay
        self._cookies: list[SetCookies] = []
        self._visited_urls: list[str] = []

    async def sign_in(self) -> LoginResult:
        """Return the new session. Raise FetchError for a transient failure, and LoginError for any other."""
        self._client.transport.cookie_jar.set_session([])
        try:
            with use_cookie_scope(None):
                return await self._submit_forms()
        except FetchError as error:
            url = strip_query(self._visited_urls[-1])
            message = f"login failed at {url} (fetch.login): {error.format_as_clause()}"
            # A firewall may deny the form page for a while, as it does any page.
            if not (error.retryable or error.cause in ("http_403", "blocked")):
                raise LoginError(f"the {message}") from None
            raise FetchError(
                error.cause, f"The {message}", retryable=True, retry_after=error.retry_after
            ) from None

    async def _submit_forms(self) -> LoginResult:
        landing = await self._follow_redirects(FormRequest("GET", self._login.url, "", b""), referrer=None)
        if landing.error and landing.page is None:
            raise landing.error
        markers = LoginMarkers(urls=[self._login.url, landing.url], password_names=[])
        pending_names = set(self._login.fields)
        for _ in range(_MAX_FORM_STEPS):
            form = select_login_form(landing.page, self._login.fields) if landing.page else None
            if form is None or pending_names.isdisjoint([*form.field_names, *form.password_names]):
                self._check_field_names(form, pending_names)
                break
            request = self._fill_form(form, pending_names, landing.charset)
            pending_names -= set(form.field_names)
            markers.urls.append(request.url or landing.url)
            markers.password_names = form.password_names
            landing = await self._follow_redirects(request, referrer=landing.url)
            if form.password_names:
                return self._build_result(landing, markers)
            if landing.error:
                raise make_refusal_error(self._login, landing.error.format_as_clause().rstrip("."))
        if not landing.error and landing.page and take_snapshot(landing.page).notice == "maintenance":
            raise FetchError("bad_response", "It shows a maintenance message.", retryable=True)
        raise landing.error or LoginError(
            f"fetch.login.url: {strip_query(landing.url)} has no form with a password input. If scripts draw "
            'the form, sign in with a browser and set fetch.headers to {"Cookie": {"secret": "NAME"}}'
        )

    def _check_field_names(self, form: Form | None, pending_names: set[str]) -> None:
        """Raise LoginError if a name in the spec is probably misspelled, before it costs a failed login."""
        if form is None or not form.password_names:
            return
        unknown_names = pending_names.difference(form.field_names)
        empty_names = set(form.get_empty_field_names()).difference(self._login.fields)
        if (unknown_names and empty_names) or empty_names.issuperset(form.password_names):
            raise LoginError(
                f"fetch.login.fields has {sorted(self._login.fields)}, but the form at "
                f"{strip_query(self._login.url)} asks for {form.get_empty_field_names()!r:.300}"
            )

    def _fill_form(self, form: Form, pending_names: set[str], charset: str) -> FormRequest:
        self._check_field_names(form, pending_names)
        values = {
            name: self._secrets.login_values[name] if isinstance(value, Secret) else value
            for name, value in self._login.fields.items()
            if name in form.field_names or (form.password_names and name in pending_names)
        }
        request = form.build_request(values, charset)
        if request.url is None or request.method != "POST":
            raise LoginError(
                f"the form at {strip_query(self._login.url)} (fetch.login.url) is not submitted by POST to a "
                "web address, and credentials are never put in a URL"
            )
        return request

    async def _follow_redirects(self, request: FormRequest, referrer: str | None) -> _Landing:
        """Send `request` and follow its redirects. Raise FetchError for a transient failure."""
        url = request.url or ""
        for _ in range(_MAX_REDIRECTS + 1):
            response, error = await self._send_request(request._replace(url=url), referrer)
            page = None if response.location else await asyncio.to_thread(_parse_response, response)
            location = response.location or (page.refresh_url if page and not error else None)
            target = location and resolve_request_url(url, self._secrets.mask_credentials(location))
            if not target:
                has_form = page is not None and select_login_form(page, self._login.fields) is not None
                charset = html_encoding(response.content_type, response.body, url=url)
                return _Landing(url, request.method, None if error and not has_form else page, error, charset)
            if response.status not in (307, 308):
                request = FormRequest("GET", target, "", b"")
            url = target
        raise FetchError("too_many_redirects", f"It redirects more than {_MAX_REDIRECTS} times.")

    async def _send_request(
        self, request: FormRequest, referrer: str | None
    ) -> tuple[Response, FetchError | None]:
        url, headers = request.url or "", {}
        if request.method == "POST" and referrer:
            self._check_origin(get_origin(url))
            is_same_origin = get_origin(referrer) == get_origin(url)
            headers = {
                "content-type": request.content_type,
                "origin": get_origin(referrer),
                "referer": referrer if is_same_origin else f"{get_origin(referrer)}/",
            }
        self._visited_urls.append(url)
        await self._wait_for_delay(url)
        return await self._client.request(
            url, headers, partial(self._read_response, url), method=request.method, content=request.body
        )

    def _check_origin(self, origin: str) -> None:
        """Raise LoginError unless the operator has bound every secret of the login to `origin`."""
        for name, secret in self._login.secrets.items():
            if origin not in self._secrets.login_origins[name]:
                raise LoginError(
                    f"the login at {strip_query(self._login.url)} would send the secret {secret.secret} to "
                    f"{origin[:200]}, so it was not sent there. If you trust that origin, add it to "
                    f"{get_variable_name(secret)}_ORIGINS"
                )

    async def _read_response(
        self, url: str, streamed: StreamedResponse
    ) -> tuple[Response, FetchError | None]:
        """Return the response, and the error for its status. It is not masked, as nothing stores it."""
        response = streamed.copy_unmasked()
        headers = [header for header in response.set_cookies if not self._secrets.contains_secret(header)]
        if headers:
            self._cookies.append(SetCookies(url, headers))
        error = None
        try:
            check_status(response.status, response.headers, is_conditional=False)
        except FetchError as status_error:
            if status_error.retryable or status_error.cause == "blocked":
                raise
            error = status_error
        body = await response.read_body(truncate_at=_MAX_BODY_BYTES)
        return build_response(url, response.status, response.headers, body, obey_robots=False), error

    def _build_result(self, landing: _Landing, markers: LoginMarkers) -> LoginResult:
        """Return the session, or raise LoginError if the submission's `landing` shows a refusal."""
        page = landing.page
        is_confirmed = page is not None and not landing.error and has_sign_out_control(page)
        signal = detect_page_signal(page, markers) if page and not is_confirmed else None
        # After a redirect, an error status may only mean that the landing page is missing or forbidden.
        if landing.error and (landing.method == "POST" or landing.error.cause == "http_401"):
            raise make_refusal_error(self._login, landing.error.format_as_clause().rstrip("."))
        if signal is Signal.LOGIN_DEMANDED or (
            signal and page and markers.is_login_url(landing.url) and select_login_form(page, ())
        ):
            raise make_refusal_error(self._login, "the site showed the form again")
        is_short = page is not None and len(page.text) <= _MAX_ERROR_PAGE_LENGTH
        if page and not is_confirmed and (is_short or signal) and _REFUSAL_MESSAGE.search(page.text):
            raise make_refusal_error(self._login, "the site showed an error message")
        if not len(SiteCookieJar(self._cookies)):
            raise make_refusal_error(self._login, "the site set no cookie")
        markers.detects_public_view = signal is None
        return LoginResult(
            cookies=self._cookies,
            markers=markers,
            origins=sorted({get_origin(url) for url in self._visited_urls}),
            landing_url=landing.url if landing.method == "GET" and not landing.error else None,
            is_confirmed=is_confirmed,
        )


def _parse_response(response: Response) -> Page | None:
    """Return the page of `response`, or None if it has none. Raise FetchError for a bot challenge."""
    try:
        return parse_page(response.url, response.body, response.content_type)
    except UnreadableError as error:
        if error.cause == "blocked":
            raise FetchError(error.cause, str(error)) from None
        return None
