"""The processes that run a crawl: the embedded Temporal server, Temporal clients and workers."""
