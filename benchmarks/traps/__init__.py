"""Measures the trap rule on generated finite and infinite sites."""
