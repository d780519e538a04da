"""Finds what a page states, without knowing the objective: lists, tables, markup and typed values."""
