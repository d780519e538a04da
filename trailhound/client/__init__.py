"""The Python API that starts, controls and reads crawls. The CLI and the MCP server are built on it."""
