"""Times whole commands, against tuned Scrapy and at scale. Run `python -m benchmarks.speed`."""
