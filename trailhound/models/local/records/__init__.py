"""Extracts typed records by matching the descriptions of fields to the candidates of a page."""
