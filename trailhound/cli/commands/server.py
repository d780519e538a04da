"""Commands that run servers and workers."""

from collections.abc import Callable
from typing import Any

import click

from trailhound.cli import options
from trailhound.cli.exit_codes import has_received_sigterm
from trailhound.cli.options import load_registry
from trailhound.cli.output.text import print_message

_log_format_option = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="The format of the log on standard error.",
)


@click.command(
    "serve",
    epilog=options.format_examples("trailhound serve", "TEMPORAL_ADDRESS=127.0.0.1:7233 trailhound list"),
)
@click.option(
    "--port", type=click.IntRange(1, 65535), default=7233, metavar="N", help="Temporal's port. Default: 7233."
)
@options.plugins_option
@options.task_queue_option
@_log_format_option
def run_server_command(port: int, plugins: str | None, task_queue: str | None, log_format: str) -> None:
    """Run an embedded Temporal server, its web UI, and a worker."""
    from trailhound.cli.serve import serve_forever

    _run_service(lambda: serve_forever(port, load_registry(plugins), task_queue), log_format)


@click.command(
    "worker",
    epilog=options.format_examples(
        "trailhound worker",
        "trailhound worker --address temporal:7233 --metrics 0.0.0.0:9090 --log-format json",
    ),
)
@click.option(
    "--address", metavar="HOST:PORT", help="Default: TEMPORAL_ADDRESS, the profile's, or localhost:7233."
)
@click.option("--namespace", metavar="NAME", help="Default: TEMPORAL_NAMESPACE, the profile's, or default.")
@click.option("--profile", metavar="NAME", help="A profile in Temporal's configuration file.")
@options.task_queue_option
@options.plugins_option
@click.option(
    "--metrics", "metrics_address", metavar="HOST:PORT", help="Serve Prometheus metrics at this address."
)
@_log_format_option
def run_worker_command(
    address: str | None,
    namespace: str | None,
    profile: str | None,
    task_queue: str | None,
    plugins: str | None,
    metrics_address: str | None,
    log_format: str,
) -> None:
    """Run a worker for a Temporal server.

    TLS and API keys are set as for the temporal command: by TEMPORAL_* variables or a profile.
    SIGTERM lets work in flight finish. Private addresses need TRAILHOUND_ALLOW_PRIVATE.
    """
    from trailhound.runtime.temporal_client import load_worker_config
    from trailhound.runtime.worker_process import run_worker

    config = load_worker_config(address, namespace, profile)
    _run_service(lambda: run_worker(config, load_registry(plugins), task_queue, metrics_address), log_format)


@click.command("mcp", epilog=options.format_examples("trailhound mcp"))
@options.plugins_option
def run_mcp_command(plugins: str | None) -> None:
    """Let an agent crawl, as an MCP server on standard input."""
    from trailhound.mcp_server import serve_stdio
    from trailhound.runtime.logs import configure_brief_logging

    configure_brief_logging(print_message)
    serve_stdio(load_registry(plugins))


def _run_service(make_coroutine: Callable[[], Any], log_format: str) -> None:
    """Configure logging, and then run the coroutine from `make_coroutine` until it ends or is interrupted."""
    from trailhound.runtime.logs import configure_logging
    from trailhound.runtime.loop import run_async

    configure_logging(as_json=log_format == "json")
    try:
        run_async(make_coroutine())
    except KeyboardInterrupt:
        # SIGTERM is the normal way to stop a service, so it exits with status 0.
        if not has_received_sigterm():
            raise


COMMANDS = [run_server_command, run_worker_command, run_mcp_command]
