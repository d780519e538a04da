"""A real Temporal server with default settings, and a runner for the `temporal` CLI."""

import asyncio
import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

from temporalio.testing import WorkflowEnvironment

from trailhound.runtime.temporal_install import ensure_temporal_binary


async def start_environment(**options):
    """Start a development server and return its `WorkflowEnvironment`, an async context manager."""
    return await WorkflowEnvironment.start_local(
        dev_server_existing_path=str(ensure_temporal_binary()), **options
    )


@contextlib.contextmanager
def run_temporal_server(**options):
    """Run a server and yield its address.

    It has its own event loop, so that a session-scoped fixture can share it between tests.
    """
    with ThreadPoolExecutor(1) as executor, contextlib.closing(asyncio.new_event_loop()) as loop:
        environment = executor.submit(loop.run_until_complete, start_environment(**options)).result()
        try:
            yield environment.client.service_client.config.target_host
        finally:
            executor.submit(loop.run_until_complete, environment.shutdown()).result()


async def run_temporal_cli(address, *arguments, check=True):
    """Run the `temporal` CLI and return its CompletedProcess, without blocking the caller's event loop."""
    command = [ensure_temporal_binary(), *arguments, "--address", address]
    command += ["--disable-config-env", "--disable-config-file"]
    result = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, timeout=120)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result
