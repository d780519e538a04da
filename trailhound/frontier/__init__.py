"""The crawl frontier: which URLs are queued, and in which order they are fetched. Start at `frontier`."""
