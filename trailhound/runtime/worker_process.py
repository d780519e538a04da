"""Runs a standalone worker against a Temporal server that may be shared."""

import asyncio
import logging
from typing import Any

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConnectConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, PrometheusConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from trailhound.errors import ConfigurationError, ServerError
from trailhound.registry import Registry
from trailhound.runtime.locations import get_task_queue
from trailhound.runtime.metrics import CrawlMetrics
from trailhound.runtime.temporal_client import connect_client
from trailhound.web.http.address_guard import AddressGuard
from trailhound.worker import TrailhoundPlugin, make_worker

_logger = logging.getLogger(__name__)
_RETRY_INTERVAL_SECONDS = 1


async def run_worker(
    config: ClientConnectConfig, registry: Registry | None, queue: str | None, metrics_address: str | None
) -> None:
    """Run a worker until cancelled, then let its in-flight activities finish.

    `metrics_address` is the bind address of the Prometheus endpoint, or None for no metrics.
    """
    # Validate the environment at startup, so that an invalid setting fails the worker and not a crawl.
    AddressGuard.from_environment()
    queue = queue or get_task_queue()
    plugin = TrailhoundPlugin(registry)
    runtime = _create_runtime(metrics_address)
    interceptors = [CrawlMetrics(runtime.metric_meter)] if metrics_address else []
    client = await _connect_with_retry(config, runtime=runtime, interceptors=interceptors)
    async with make_worker(client, plugin, queue):
        _logger.info("Polling the task queue %r of %r at %s", queue, client.namespace, config["target_host"])
        try:
            await asyncio.Future()
        finally:
            _logger.info("Finishing the work in flight")


def _create_runtime(metrics_address: str | None) -> Runtime:
    logging_config = LoggingConfig(
        LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio.core"))
    )
    try:
        prometheus = PrometheusConfig(_to_bind_address(metrics_address)) if metrics_address else None
        return Runtime(telemetry=TelemetryConfig(logging=logging_config, metrics=prometheus))
    except (ValueError, RuntimeError) as error:
        raise ConfigurationError(
            f"cannot serve metrics on {metrics_address!r} ({error}); "
            "give a free address such as 127.0.0.1:9090"
        ) from None


def _to_bind_address(address: str) -> str:
    """Replace `localhost` with its IP address, because the SDK does not accept host names."""
    return address.replace("localhost:", "127.0.0.1:", 1)


async def _connect_with_retry(config: ClientConnectConfig, **options: Any) -> Client:
    """Connect, retrying on ServerError without limit. An error is logged when its message changes."""
    last_message = None
    while True:
        try:
            client = await connect_client(config, **options)
            await _check_namespace(client)
            return client
        except ServerError as error:
            if str(error) != last_message:
                last_message = str(error)
                _logger.warning("Waiting: %s", last_message)
        await asyncio.sleep(_RETRY_INTERVAL_SECONDS)


async def _check_namespace(client: Client) -> None:
    """Raise ServerError if the namespace is unavailable. A new server registers it after startup."""
    try:
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except RPCError as error:
        if error.status in (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNAUTHENTICATED):
            raise ConfigurationError(f"Temporal refused this worker: {error.message}") from None
        raise ServerError(f"Temporal answered: {error.message}") from None
