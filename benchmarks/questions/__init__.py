"""Measures `ask`: the answers that its prefilter loses, and its CPU time."""
