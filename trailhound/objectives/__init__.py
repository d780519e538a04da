"""The objectives' evidence, stop conditions and link rating queue.

No module here does I/O. All but `record_rules` run in the workflow, so they must be deterministic and must
make the same decisions when a recorded history is replayed.
"""
