"""Record types, their identity and merging."""
