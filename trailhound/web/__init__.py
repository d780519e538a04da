"""Fetches pages over HTTP, renders them in a browser, and parses them into text and links."""
