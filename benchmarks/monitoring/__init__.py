"""A trial of checks under random edits and faults."""
