"""Record extraction with selectors, either written in the spec or learned from examples."""
