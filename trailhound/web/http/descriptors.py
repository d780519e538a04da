"""Keeps the sockets of all crawls on an event loop within the process's limit on file descriptors."""

import asyncio
import errno
import logging
import os
import resource
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from functools import partial
from typing import Any, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

_TARGET_SOFT_LIMIT = 10_240  # The highest value that every macOS release accepts.
_RETRY_INTERVAL_SECONDS = 0.25
_WARNING_INTERVAL_SECONDS = 60
_EXHAUSTION_ERRNOS = (errno.EMFILE, errno.ENFILE)

_logger = logging.getLogger("trailhound")
_thread_state = threading.local()


class DescriptorError(OSError):
    """A DNS lookup failed because the process had no free file descriptor."""

    def __init__(self) -> None:
        super().__init__(errno.EMFILE, os.strerror(errno.EMFILE))


class SocketBudget:
    """Gives 3/8 of `descriptor_limit` to requests in flight and 1/8 to idle connections.

    The other half is left for the store, Temporal, child processes and DNS lookups.
    """

    def __init__(self, descriptor_limit: int) -> None:
        self._descriptor_limit = descriptor_limit
        self.request_slots = asyncio.Semaphore(max(1, descriptor_limit * 3 // 8))
        self._max_idle_count = descriptor_limit // 8
        self._idle_protocols: OrderedDict[ResponseHandler, None] = OrderedDict()
        self._next_warning_time = 0.0

    def mark_active(self, protocol: ResponseHandler) -> None:
        self._idle_protocols.pop(protocol, None)

    def mark_idle(self, protocol: ResponseHandler) -> None:
        """Register a released connection, and close the least recently used one if there are too many."""
        self._idle_protocols[protocol] = None
        self._close_idle_connections(self._max_idle_count)

    async def wait_for_descriptors(self) -> None:
        """Close all idle connections and sleep, after a request found no free file descriptor."""
        self._close_idle_connections(0)
        if (now := time.monotonic()) >= self._next_warning_time:
            self._next_warning_time = now + _WARNING_INTERVAL_SECONDS
            _logger.warning(
                "Requests are waiting because this process has no free file descriptor (ulimit -n is %d).",
                self._descriptor_limit,
            )
        await asyncio.sleep(_RETRY_INTERVAL_SECONDS)

    def _close_idle_connections(self, max_count: int) -> None:
        while len(self._idle_protocols) > max_count:
            # `close` would keep the descriptor until the peer confirms the TLS shutdown.
            self._idle_protocols.popitem(last=False)[0].abort()


class BudgetedConnector(aiohttp.TCPConnector):
    """A connector that reports its idle connections to `budget`. aiohttp itself does not limit them."""

    def __init__(self, budget: SocketBudget, **options: Any) -> None:
        super().__init__(limit=0, **options)
        self._budget = budget

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        connection = await super().connect(*args, **kwargs)
        if (protocol := connection.protocol) is not None:
            self._budget.mark_active(protocol)
            connection.add_callback(partial(self._budget.mark_idle, protocol))
        return connection


def get_socket_budget() -> SocketBudget:
    """Return the budget of the running event loop, and create it on the first call."""
    loop = asyncio.get_running_loop()
    if getattr(_thread_state, "loop", None) is not loop:
        _thread_state.loop, _thread_state.budget = loop, SocketBudget(_raise_descriptor_limit())
    return cast(SocketBudget, _thread_state.budget)


def is_descriptor_exhaustion(error: BaseException) -> bool:
    """Return whether a lack of file descriptors can have caused the failed lookup or connection `error`.

    getaddrinfo and a connection to several addresses can lose the errno, so this also tries to open a file.
    """
    if getattr(error, "errno", None) in _EXHAUSTION_ERRNOS:
        return True
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as probe_error:
        return probe_error.errno in _EXHAUSTION_ERRNOS
    return False


def _raise_descriptor_limit() -> int:
    """Raise the soft limit toward _TARGET_SOFT_LIMIT, and return the number of usable descriptors."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    target = (
        _TARGET_SOFT_LIMIT if hard_limit == resource.RLIM_INFINITY else min(hard_limit, _TARGET_SOFT_LIMIT)
    )
    if soft_limit == resource.RLIM_INFINITY or soft_limit >= target:
        return target
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard_limit))
        return target
    return soft_limit
