"""JSON responses, and the JSON that HTML pages embed."""
