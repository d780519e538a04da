"""Learns selectors from example records.

Terms used in this package:

- *scope*: the element that contains one record.
- *peer*: the scope of another record on an example page, whose values are not known.
- *rule*: one field's `FieldSelector`.
- *guard*: an option such as `unique` or `shape`, which makes the field null where its value is ambiguous.
- *cost*: a heuristic for the risk that a selector reads the wrong value on other pages. Lower is better.
"""
