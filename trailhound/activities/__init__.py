"""The Temporal activities. Each decodes its job, calls `pipeline`, and encodes the result."""
