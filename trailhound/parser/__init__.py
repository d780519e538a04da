"""Extracts links and selector records from fetched pages, in a thread or, under load, in subprocesses."""
