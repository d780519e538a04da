"""A site's own search: finding it on a page, and ranking the pages of a static search index."""
