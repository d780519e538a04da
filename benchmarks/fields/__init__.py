"""The cost of extracting fields with the local model, against hand-written selectors."""
