"""Shares one login session between a crawl's workers, encrypted, and lets only one of them sign in."""

import asyncio
import hashlib
import os
import time
import uuid
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import Struct, field

from trailhound.errors import LoginError
from trailhound.pipeline.storage import CrawlStorage
from trailhound.store import logins
from trailhound.store.logins import LoginRow
from trailhound.store.session import Session
from trailhound.web.errors import FetchError
from trailhound.web.login.flow import LoginResult

LOCK_TIMEOUT_SECONDS = 8.0
"""A lock without a heartbeat for this long belongs to a dead worker."""
INITIAL_BACKOFF_SECONDS = 0.5
SCRYPT_COST = 2**15
_MAX_BACKOFF_SECONDS = 15.0
_MAX_FAILURES_PER_CALL = 2
_HEARTBEAT_INTERVAL_SECONDS = 1.0
_POLL_INTERVAL_SECONDS = 0.1
_NONCE_BYTES = 12


class SharedSession(Struct):
    """A session, with what the workers have learned about it."""

    login: LoginResult
    start_number: int | None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created_at: float = field(default_factory=time.time)
    accepted_urls: list[str] = []
    """A few of the pages that were served under this session."""
    protected_url: str | None = None
    """A page that is known to need a session."""
    unproven_renewal_count: int = 0
    """The number of consecutive renewals without proof that the previous session had expired."""


class LoginStore:
    """The login's row in the store. The encryption key is derived from `credentials`, which is not stored.

    A session that other credentials encrypted is treated as absent.
    """

    def __init__(self, storage: CrawlStorage, credentials: bytes) -> None:
        self._storage = storage
        self._get_cipher = lru_cache(maxsize=1)(partial(_derive_cipher, credentials))

    async def load_session(self) -> SharedSession | None:
        """Return the stored session, or None. Raise LoginError if the login was refused in this start."""
        return await self._storage.read(lambda session: self._decrypt_session(self._load_row(session)))

    async def update_session(self, session_id: str, update: Callable[[SharedSession], None]) -> None:
        """Apply `update` to the stored session, unless the one with `session_id` has been replaced."""

        def update_row(row: LoginRow) -> None:
            if (shared := self._decrypt_session(row)) and shared.id == session_id:
                update(shared)
                row.ciphertext = self._encrypt_session(row.salt, shared)

        await self._update_row(update_row)

    async def save_refusal(self, error: LoginError) -> None:
        """Discard the session, and make every worker raise `error` until the crawl is started again."""

        def update_row(row: LoginRow) -> None:
            row.ciphertext, row.lock_owner, row.refusal = b"", "", str(error)

        await self._update_row(update_row)

    async def obtain_session(
        self, expired_id: str | None, sign_in: Callable[[], Awaitable[SharedSession]]
    ) -> SharedSession:
        """Return the stored session, unless it has `expired_id`. Otherwise one worker calls `sign_in`.

        Raise LoginError if the login is refused, and FetchError after repeated transient failures.
        """
        row = await self._storage.read(self._load_row)
        max_failure_count = row.failure_count + _MAX_FAILURES_PER_CALL
        changed_at = time.monotonic()
        while True:
            shared = await asyncio.to_thread(self._decrypt_session, row)
            if shared and shared.id != expired_id:
                return shared
            wait_seconds = row.retry_at - time.time()
            if row.failure_count >= max_failure_count or wait_seconds > _MAX_BACKOFF_SECONDS:
                retry_after = max(0, wait_seconds)
                raise FetchError(
                    row.failure_cause,
                    row.failure_message,
                    retryable=True,
                    pause_host=True,
                    retry_after=retry_after,
                )
            is_unlocked = not row.lock_owner or time.monotonic() > changed_at + LOCK_TIMEOUT_SECONDS
            if is_unlocked and wait_seconds <= 0:
                await self._sign_in_under_lock(row, sign_in)
            else:
                await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            previous_row, row = row, await self._storage.read(self._load_row)
            if row != previous_row:
                changed_at = time.monotonic()

    async def _sign_in_under_lock(
        self, expected_row: LoginRow, sign_in: Callable[[], Awaitable[SharedSession]]
    ) -> None:
        """Call `sign_in` and store its outcome. Do nothing if the row is no longer `expected_row`."""
        owner = uuid.uuid4().hex

        def acquire_lock(row: LoginRow) -> None:
            if row == expected_row:
                row.lock_owner, row.ciphertext, row.salt = owner, b"", row.salt or os.urandom(16)

        locked_row = await self._update_row(acquire_lock)
        if locked_row.lock_owner != owner:
            return
        heartbeats = asyncio.create_task(self._send_heartbeats(owner))
        try:
            ciphertext = await asyncio.to_thread(self._encrypt_session, locked_row.salt, await sign_in())
            await self._update_row(partial(_record_success, ciphertext=ciphertext))
        except FetchError as error:
            await self._update_row(partial(_record_failure, error=error))
        except LoginError as error:
            await self.save_refusal(error)
            raise
        finally:
            heartbeats.cancel()

    async def _send_heartbeats(self, owner: str) -> None:
        def update_row(row: LoginRow) -> None:
            if row.lock_owner == owner:
                row.heartbeat_count += 1

        while True:
            await asyncio.sleep(_HEARTBEAT_INTERVAL_SECONDS)
            await self._update_row(update_row)

    async def _update_row(self, update: Callable[[LoginRow], None]) -> LoginRow:
        def update_in_transaction(session: Session) -> LoginRow:
            row = self._load_row(session)
            update(row)
            logins.save_login(session, row)
            return row

        return await self._storage.write(update_in_transaction)

    def _load_row(self, session: Session) -> LoginRow:
        """Return the row without an earlier start's lock and failures. Raise this start's refusal."""
        row, start_number = logins.load_login(session), self._storage.start_number
        # A crawl that is being opened has no start number, and fails on its first refusal.
        if row.start_number != start_number or (start_number is None and row.refusal):
            return LoginRow(row.salt, row.ciphertext, start_number)
        if row.refusal:
            raise LoginError(row.refusal)
        return row

    def _encrypt_session(self, salt: bytes, shared: SharedSession) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._get_cipher(salt).encrypt(nonce, msgspec.msgpack.encode(shared), None)

    def _decrypt_session(self, row: LoginRow) -> SharedSession | None:
        if not row.ciphertext:
            return None
        nonce, ciphertext = row.ciphertext[:_NONCE_BYTES], row.ciphertext[_NONCE_BYTES:]
        try:
            plaintext = self._get_cipher(row.salt).decrypt(nonce, ciphertext, None)
        except InvalidTag:
            return None
        return msgspec.msgpack.decode(plaintext, type=SharedSession)


def _derive_cipher(credentials: bytes, salt: bytes) -> AESGCM:
    """Derive the key with scrypt, so that guessing the password from a copy of the store is expensive."""
    return AESGCM(hashlib.scrypt(credentials, salt=salt, n=SCRYPT_COST, r=8, p=3, maxmem=2**26, dklen=32))


def _record_success(row: LoginRow, ciphertext: bytes) -> None:
    row.ciphertext, row.lock_owner, row.failure_count, row.retry_at = ciphertext, "", 0, 0


def _record_failure(row: LoginRow, error: FetchError) -> None:
    backoff_seconds = min(INITIAL_BACKOFF_SECONDS * 2 ** min(row.failure_count, 16), _MAX_BACKOFF_SECONDS)
    row.retry_at = time.time() + max(backoff_seconds, error.retry_after or 0)
    row.lock_owner, row.failure_cause, row.failure_message = "", error.cause, str(error)
    row.failure_count += 1
