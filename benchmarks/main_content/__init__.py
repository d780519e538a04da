"""Trains and evaluates the classifier that chooses a page's main content."""
