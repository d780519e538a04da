"""What every activity shares: payload conversion, heartbeats, and which errors end its retries."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from trailhound.engine.jobs import Job
from trailhound.engine.plan import CrawlRef
from trailhound.errors import TrailhoundError, WrongStoreError
from trailhound.payloads import from_payload, to_payload
from trailhound.pipeline.attempt import RetryLaterError

type RawActivity = Callable[[Any, RawValue, RawValue], Awaitable[RawValue]]

_HEARTBEAT_INTERVAL_SECONDS = 1.0
_MAX_ATTEMPTS_ON_UNEXPECTED_ERROR = 5


def define_activity[J: Job](
    job_type: type[J],
) -> Callable[[Callable[[Any, Any, J], Awaitable[Any]]], RawActivity]:
    """Apply `activity.defn` to a method `(self, crawl, job)`, under the name `job_type.activity`.

    The payloads bypass the worker's data converter, so the activities run in a worker with any converter.
    """

    def decorate(method: Callable[[Any, Any, J], Awaitable[Any]]) -> RawActivity:
        # Temporal counts an annotated `self` as an argument, and then ignores the RawValue type hints.
        async def run_activity(self, crawl: RawValue, job: RawValue) -> RawValue:  # type: ignore[no-untyped-def]
            heartbeats = asyncio.create_task(_send_heartbeats())
            try:
                result = await method(self, from_payload(crawl, CrawlRef | None), from_payload(job, job_type))
                return to_payload(result)
            except RetryLaterError as error:
                delay = timedelta(seconds=error.delay_seconds)
                raise ApplicationError(
                    str(error), type=type(error.cause).__name__, next_retry_delay=delay
                ) from None
            except TrailhoundError as error:
                # A worker with the wrong store leaves the job to one with the right store.
                is_final = not isinstance(error, WrongStoreError)
                # The message may quote bad input that has lone surrogates, which Temporal cannot encode.
                message = str(error).encode(errors="backslashreplace").decode()
                raise ApplicationError(message, type=type(error).__name__, non_retryable=is_final) from None
            except Exception as error:
                is_final = activity.info().attempt >= _MAX_ATTEMPTS_ON_UNEXPECTED_ERROR
                raise ApplicationError(
                    repr(error), type=type(error).__name__, non_retryable=is_final
                ) from error
            finally:
                heartbeats.cancel()

        return activity.defn(name=job_type.activity)(run_activity)

    return decorate


async def _send_heartbeats() -> None:
    while not activity.info().is_local:
        await asyncio.sleep(_HEARTBEAT_INTERVAL_SECONDS)
        activity.heartbeat()
