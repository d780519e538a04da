"""Conditions on one record, and the translation of a `done_when` sentence into one."""
