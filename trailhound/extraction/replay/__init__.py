"""Decides when learned selectors may replace a generative model."""
