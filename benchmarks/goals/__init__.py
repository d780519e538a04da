"""Measures the pages that a crawl needs to reach its goal. Run `python -m benchmarks.goals --help`."""
