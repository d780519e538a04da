"""Renders pages in Chromium."""
