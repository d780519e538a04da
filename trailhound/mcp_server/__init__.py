"""A Model Context Protocol (MCP) server that lets an agent run crawls."""

import importlib.util

from trailhound.errors import make_missing_extra_error
from trailhound.registry import Registry
from trailhound.runtime.loop import run_async


def serve_stdio(registry: Registry | None = None) -> None:
    """Serve MCP on standard input and output until the client disconnects.

    Crawls that run in this process are then interrupted, and stay resumable.
    """
    if importlib.util.find_spec("mcp") is None:
        raise make_missing_extra_error("MCP", "mcp")
    from trailhound.mcp_server.server import run_server

    run_async(run_server(registry))
