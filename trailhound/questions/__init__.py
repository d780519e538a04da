"""Answers a question from the pages that a crawl has stored, without the site, a worker or Temporal."""
