"""Parses a response body into text, Markdown, blocks and links."""
