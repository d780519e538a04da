"""Checks and revisits: stages the pages that are read again, compares them, and applies real changes."""
