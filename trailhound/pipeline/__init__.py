"""The work that activities do. It does not import Temporal."""
