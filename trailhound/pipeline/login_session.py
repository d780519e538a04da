"""Sends page requests under the session of `fetch.login`, and renews the session when it expires.

A signed-out signal may also come from a page that is forbidden to the user. To tell the two apart, a page
that this session was served is requested again. So a renewal normally follows proof that the previous login
worked, and neither a forbidden page nor a wrong password causes repeated logins.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import msgspec

from trailhound.pipeline.login_store import LoginStore, SharedSession
from trailhound.pipeline.page_request import PageResponse, request_page
from trailhound.pipeline.storage import CrawlStorage
from trailhound.records.types import ExtractionResult
from trailhound.spec.fetch import FetchSpec, LoginSpec
from trailhound.urls import get_host
from trailhound.web.domains import get_registrable_domain, strip_port
from trailhound.web.errors import FetchError
from trailhound.web.fetcher import Fetcher
from trailhound.web.http.cookies import CookieScope, get_cookie_scope, use_cookie_scope
from trailhound.web.http.response import Response
from trailhound.web.login.flow import LoginFlow, make_refusal_error, strip_query
from trailhound.web.login.signals import SIGNALS_BY_CAUSE, Signal, detect_signal, has_sign_in_path

type SessionState = Literal["valid", "expired", "unknown"]

_MAX_REPEATS = 8
_MAX_SESSIONS_ENDED_BY_URL = 2
_MAX_SAMPLE_URLS = 6
_MAX_UNPROVEN_RENEWALS = 1
_MIN_UNPROVEN_EXPIRY_SECONDS = 300
"""A session of this age is renewed on a signal that no other page can confirm."""
_IN_FLIGHT_GRACE_SECONDS = 1.0


class LoginSession:
    """One worker's view of a crawl's session."""

    def __init__(
        self,
        settings: FetchSpec,
        login: LoginSpec,
        *,
        fetcher: Fetcher,
        storage: CrawlStorage,
    ) -> None:
        self._settings = settings
        self._login = login
        self._fetcher = fetcher
        self._storage = storage
        secret_values = fetcher.client.secrets.login_values
        credentials = msgspec.json.encode([login.url, {**login.fields, **secret_values}], order="sorted")
        self._store = LoginStore(storage, credentials)
        self._session: SharedSession | None = None
        self._expired: SharedSession | None = None
        """The session to replace. The next one inherits what is known about the site."""
        self._domains: set[str] = set()
        self._task: asyncio.Task[SharedSession] | None = None
        self._check_lock = asyncio.Lock()
        self._repeat_lock = asyncio.Lock()
        self._unused_session_id: str | None = None
        """The session that this worker has just obtained by signing in, until a page is requested."""
        self._validated_at = 0.0
        self._accepted_count = 0
        self._accepted_urls: deque[str] = deque(maxlen=_MAX_SAMPLE_URLS)
        self._public_urls: set[str] = set()

    async def ensure_session(self, url: str) -> SharedSession | None:
        """Return the session, after signing in if there is none. Return None if `url` is on another site.

        Raise LoginError if the login is refused, and FetchError if it is unavailable.
        """
        while self._session is None and self._covers_url(url):
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(self._obtain_session())
                self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
            # A cancelled lease must not interrupt a submission, or its outcome would be unknown.
            await asyncio.shield(self._task)
        return self._session if self._covers_url(url) else None

    async def send_request(self, url: str, send: Callable[[], Awaitable[PageResponse]]) -> PageResponse:
        """Return the result of `send`, which requests `url`. It is called again after a renewal.

        Repeats run one at a time, which reveals a URL that itself ends each new session.
        """
        await self.ensure_session(url)
        async with self._repeat_lock:
            pass
        if result := await self._attempt_request(url, send):
            return result
        async with self._repeat_lock:
            ended_count = 0
            for _ in range(_MAX_REPEATS):
                await self._fetcher.wait_for_host_delay(url)
                session = await self.ensure_session(url)
                is_first_use = session is not None and session.id == self._unused_session_id
                if result := await self._attempt_request(url, send):
                    return result
                if is_first_use:
                    ended_count += 1
                if ended_count == _MAX_SESSIONS_ENDED_BY_URL:
                    raise FetchError("ends_session", "Requesting it ends the session.", skipped=True)
        message = f"The session of fetch.login expired on each of {_MAX_REPEATS} repeats of this request."
        raise FetchError("session_expired", message, retryable=True)

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def _attempt_request(
        self, url: str, send: Callable[[], Awaitable[PageResponse]]
    ) -> PageResponse | None:
        """Return the result of `send`, or None if the session had ended."""
        session = await self.ensure_session(url)
        if session is None or (has_sign_in_path(url) and url != session.login.landing_url):
            return await send()
        self._unused_session_id = None
        scope = get_cookie_scope() or CookieScope()
        cookie_count = len(scope.received)
        outcome, signal = await _send_and_classify(send, session)
        if signal is None and not isinstance(outcome, FetchError):
            await self._record_accepted_page(session, url, outcome[0])
            return outcome
        if signal is None or not await self._should_repeat(session, url, signal):
            return _resolve_denial(url, outcome, signal)
        # The response may have set an anonymous session's cookie.
        del scope.received[cookie_count:]
        return None

    def _covers_url(self, url: str) -> bool:
        """Return whether the session may apply to `url`. Before the first login, that is unknown."""
        return not self._domains or _get_domain(url) in self._domains

    async def _obtain_session(self) -> SharedSession:
        session = await self._store.obtain_session(self._expired.id if self._expired else None, self._sign_in)
        self._install_cookies(session)
        self._domains = {_get_domain(origin) for origin in session.login.origins}
        self._session, self._accepted_count = session, 0
        self._accepted_urls.clear()
        return session

    async def _sign_in(self) -> SharedSession:
        result = await LoginFlow(
            self._login, self._fetcher.client, self._fetcher.wait_for_host_delay
        ).sign_in()
        session = SharedSession(result, self._storage.start_number)
        if self._expired:
            session.protected_url = self._expired.protected_url
            session.unproven_renewal_count = self._expired.unproven_renewal_count
            await self._verify_renewal(session)
        self._unused_session_id = session.id
        return session

    async def _verify_renewal(self, session: SharedSession) -> None:
        """Request one page, so that an expiry can be proven even if the next request causes it."""
        if url := session.protected_url or session.login.landing_url:
            self._install_cookies(session)
            with suppress(FetchError):
                if await self._is_denied(session, url, CookieScope()) is False:
                    session.accepted_urls.append(url)

    def _install_cookies(self, session: SharedSession) -> None:
        self._fetcher.client.transport.cookie_jar.set_session(session.login.cookies, session.login.origins)

    async def _record_accepted_page(self, session: SharedSession, url: str, response: Response) -> None:
        """Remember `url` as a page to check `session` with, and share a sample with the other workers."""
        if session is not self._session or response.location is not None:
            return
        self._accepted_urls.append(url)
        self._accepted_count += 1

        def add_url(shared: SharedSession) -> None:
            urls = [*shared.accepted_urls, url]
            shared.accepted_urls = urls[:2] + urls[2:][-_MAX_SAMPLE_URLS:]

        if self._accepted_count.bit_count() == 1:
            await self._store.update_session(session.id, add_url)

    async def _should_repeat(self, session: SharedSession, url: str, signal: Signal) -> bool:
        """Return whether `signal` means that `session` has ended, and if so discard the session."""
        signalled_at = time.monotonic()
        async with self._check_lock:
            if session is not self._session:
                return True
            if self._validated_at > signalled_at:
                return False
            state = await self._check_session(session)
            if state == "unknown" and signal is Signal.LOGIN_DEMANDED:
                # A concurrent request may be about to show that the session worked.
                await asyncio.sleep(_IN_FLIGHT_GRACE_SECONDS)
                state = await self._check_session(session)
            if state == "valid" or (state == "unknown" and not await self._may_renew(session, url, signal)):
                return False
            session.unproven_renewal_count = session.unproven_renewal_count + 1 if state == "unknown" else 0
            self._session, self._expired = None, session
            return True

    async def _check_session(self, session: SharedSession) -> SessionState:
        """Request the pages that `session` was served, until one shows whether it is still valid."""
        stored = await self._store.load_session()
        if stored is None or stored.id != session.id:
            return "expired"
        protected_url = session.protected_url = session.protected_url or stored.protected_url
        accepted_urls = [*stored.accepted_urls, *reversed(self._accepted_urls)]
        for url in dict.fromkeys(filter(None, [protected_url, session.login.landing_url, *accepted_urls])):
            if url in self._public_urls:
                continue
            started_at = time.monotonic()
            is_denied = await self._is_denied(session, url, CookieScope())
            if is_denied and url in accepted_urls:
                session.protected_url = url
                return "expired"
            if is_denied is not False:
                continue
            if url == protected_url or await self._is_denied(session, url, CookieScope(is_anonymous=True)):
                if url != stored.protected_url or url not in stored.accepted_urls:
                    await self._store.update_session(session.id, partial(_set_protected_url, url=url))
                session.protected_url, session.unproven_renewal_count = url, 0
                self._validated_at = started_at
                return "valid"
            self._public_urls.add(url)
        return "unknown"

    async def _is_denied(self, session: SharedSession, url: str, scope: CookieScope) -> bool | None:
        """Return whether `url` gives a signal in `scope`, or None if it now fails for another reason."""
        await self._fetcher.wait_for_host_delay(url)
        # An extraction without records makes `auto` render every page that it may have rendered before.
        send = partial(request_page, self._fetcher, url, self._settings, lambda page: [ExtractionResult([])])
        with use_cookie_scope(scope):
            outcome, signal = await _send_and_classify(send, session)
        if signal is None and isinstance(outcome, FetchError):
            if outcome.retryable:
                raise outcome
            return None
        return signal is not None

    async def _may_renew(self, session: SharedSession, url: str, signal: Signal) -> bool:
        """Return whether to renew `session`, whose state is unknown. Raise LoginError if it never worked."""
        is_old = time.time() > session.created_at + _MIN_UNPROVEN_EXPIRY_SECONDS
        if is_old or session.start_number != self._storage.start_number:
            return True
        if session.login.is_confirmed:
            return session.unproven_renewal_count < _MAX_UNPROVEN_RENEWALS
        if signal is Signal.LOGIN_DEMANDED and not session.login.markers.is_login_url(url):
            error = make_refusal_error(self._login, f"{strip_query(url)} still asks for a login")
            await self._store.save_refusal(error)
            raise error
        return False


async def _send_and_classify(
    send: Callable[[], Awaitable[PageResponse]], session: SharedSession
) -> tuple[PageResponse | FetchError, Signal | None]:
    """Return the result or the FetchError of `send`, and its signed-out signal."""
    try:
        result = await send()
    except FetchError as error:
        return error, SIGNALS_BY_CAUSE.get(error.cause)
    return result, await asyncio.to_thread(detect_signal, result[0], session.login.markers)


def _resolve_denial(url: str, outcome: PageResponse | FetchError, signal: Signal | None) -> PageResponse:
    """Return or raise the `outcome` of `url` under a valid session. A sign-in page is never returned."""
    if isinstance(outcome, FetchError):
        raise outcome
    if signal is Signal.LOGIN_DEMANDED:
        message = f"{strip_query(url)} asks for a login although the user of fetch.login is signed in."
        raise FetchError("forbidden_to_user", message, skipped=True)
    return outcome


def _set_protected_url(shared: SharedSession, url: str) -> None:
    shared.protected_url = url
    shared.accepted_urls = [url, *(other for other in shared.accepted_urls if other != url)]


def _get_domain(url: str) -> str:
    """Return the registrable domain of `url`, or its host if it has none."""
    return get_registrable_domain(get_host(url)) or strip_port(get_host(url))
