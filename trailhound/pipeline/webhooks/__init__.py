"""`notify.webhook`: turns changes and the end of a crawl into events, and delivers them."""
