"""The blocking API, for programs without an event loop. A background thread runs the coroutines."""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, Self, overload

from pydantic import BaseModel

from trailhound.client.checks import CheckResult, check
from trailhound.client.handle import CrawlHandle, ObjectiveHandle, attach
from trailhound.client.start import start
from trailhound.runtime.loop import new_event_loop
from trailhound.spec import CrawlSpec
from trailhound.store.database import Store

_loop_lock = threading.Lock()


@functools.cache
def _get_background_loop() -> asyncio.AbstractEventLoop:
    loop = new_event_loop()
    threading.Thread(target=loop.run_forever, name="trailhound", daemon=True).start()
    return loop


def _run_coroutine[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` on the background event loop, and block until it returns."""
    with _loop_lock:
        loop = _get_background_loop()
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


def _make_blocking[**P, T](
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    """Return a method that calls the coroutine `method` on `self._handle` and blocks for its result."""

    def call_method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run_coroutine(method(self._handle, *args, **kwargs))

    call_method.__doc__ = method.__doc__
    return call_method


class SyncObjectiveHandle[T]:
    """An `ObjectiveHandle` whose methods block."""

    def __init__(self, handle: ObjectiveHandle[T]) -> None:
        self._handle = handle

    progress = _make_blocking(ObjectiveHandle.progress)
    stop_reason = _make_blocking(ObjectiveHandle.stop_reason)

    def records(self) -> list[T]:
        return _run_coroutine(self._handle.records())


class SyncCrawlHandle:
    """A `CrawlHandle` whose methods block. Use `with`, or call `result()` or `close()`."""

    def __init__(self, handle: CrawlHandle) -> None:
        self._handle = handle
        self.id, self.stored = handle.id, handle.stored
        self.records, self.changes = handle.records, handle.changes

    result = _make_blocking(CrawlHandle.result)
    progress = _make_blocking(CrawlHandle.progress)
    opened = _make_blocking(CrawlHandle.opened)
    evidence = _make_blocking(CrawlHandle.evidence)
    stop_reason = _make_blocking(CrawlHandle.stop_reason)
    add_seeds = _make_blocking(CrawlHandle.add_seeds)
    pause = _make_blocking(CrawlHandle.pause)
    resume = _make_blocking(CrawlHandle.resume)
    stop = _make_blocking(CrawlHandle.stop)
    export = _make_blocking(CrawlHandle.export)
    ask = _make_blocking(CrawlHandle.ask)
    delete = _make_blocking(CrawlHandle.delete)
    close = _make_blocking(CrawlHandle.aclose)

    @overload
    def objective[M: BaseModel](self, kind: type[M]) -> SyncObjectiveHandle[M]: ...
    @overload
    def objective(self, kind: str) -> SyncObjectiveHandle[Any]: ...
    def objective(self, kind: Any) -> SyncObjectiveHandle[Any]:
        return SyncObjectiveHandle(self._handle.objective(kind))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def start_sync(spec: CrawlSpec | Mapping[str, Any], **options: Any) -> SyncCrawlHandle:
    """Start a crawl as `start` does, with the same `options`, and return a blocking handle."""
    return SyncCrawlHandle(_run_coroutine(start(spec, **options)))


def attach_sync(crawl_id: str, *, store: Store | None = None) -> SyncCrawlHandle:
    """Return a blocking handle on the existing crawl `crawl_id`, whether or not it is running."""
    return SyncCrawlHandle(_run_coroutine(attach(crawl_id, store=store)))


def check_sync(crawl_id: str, **options: Any) -> CheckResult:
    """Check a finished crawl as `check` does, with the same `options`, and return the result."""
    return _run_coroutine(check(crawl_id, **options))


def run(spec: CrawlSpec | Mapping[str, Any], **options: Any) -> SyncCrawlHandle:
    """Start a crawl with the `options` of `start`, wait until it ends, and return its handle."""
    with start_sync(spec, **options) as crawl:
        crawl.result()
    return crawl
