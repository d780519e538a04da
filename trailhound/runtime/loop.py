"""The event loop (uvloop) that Trailhound uses when the caller does not provide one."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import uvloop


def new_event_loop() -> asyncio.AbstractEventLoop:
    return uvloop.new_event_loop()


def run_async[T](main: Coroutine[Any, Any, T]) -> T:
    """Run `main` on a new event loop and return its result, like `asyncio.run`."""
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(main)
