"""Connects to Temporal, configured by its standard `TEMPORAL_*` variables and profiles."""

import asyncio
import functools
from typing import Any

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter

from trailhound.errors import ConfigurationError, ServerError

_CONNECT_TIMEOUT_SECONDS = 8
_DEFAULT_ADDRESS = "localhost:7233"


def load_client_config() -> ClientConnectConfig | None:
    """Load the client configuration. Return None if it has no server address."""
    config = _load_profile(None)
    return config if config.get("target_host") else None


def load_worker_config(
    address: str | None, namespace: str | None, profile: str | None
) -> ClientConnectConfig:
    """Load a worker's configuration. Precedence: arguments, environment, profile, Temporal's defaults."""
    config = _load_profile(profile)
    config["target_host"] = address or config.get("target_host") or _DEFAULT_ADDRESS
    config["namespace"] = namespace or config.get("namespace") or "default"
    return config


def _load_profile(profile: str | None) -> ClientConnectConfig:
    try:
        return ClientConfig.load_client_connect_config(profile)
    except (RuntimeError, OSError) as error:
        raise ConfigurationError(f"Temporal's configuration cannot be read: {error}") from None


async def connect_client(config: ClientConnectConfig, **options: Any) -> Client:
    """Connect a client. Raises ConfigurationError for an invalid address, ServerError if unreachable."""
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
            return await Client.connect(**config, **options)
    except ValueError as error:
        raise ConfigurationError(
            f"cannot use {config['target_host']!r} as Temporal's address: {error}"
        ) from None
    except (RuntimeError, TimeoutError) as error:
        reason = "refused" if "refused" in str(error) else str(error)[:200] or "no response"
        raise ServerError(f"cannot reach Temporal at {config['target_host']} ({reason})") from None


async def connect_embedded_client(address: str) -> Client:
    """Connect a client to the embedded server at `address`, with the SDK's core logging disabled."""
    return await connect_client({"target_host": address}, runtime=_get_silent_runtime())


@functools.cache
def _get_silent_runtime() -> Runtime:
    """Return a runtime that does not log. After a crash, the SDK warns about every timed-out task."""
    logging_config = LoggingConfig(TelemetryFilter(core_level="OFF", other_level="OFF"))
    return Runtime(telemetry=TelemetryConfig(logging=logging_config), worker_heartbeat_interval=None)
