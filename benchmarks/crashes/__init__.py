"""Kills workers and Temporal servers during crawls, and checks the resulting records."""
