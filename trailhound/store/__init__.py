"""Persists records, pages, the URL log, model responses and checkpoints, in SQLite or PostgreSQL."""
