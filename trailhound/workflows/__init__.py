"""The `Crawl` workflow, which connects the engine to Temporal."""
