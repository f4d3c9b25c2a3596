"""Benchmarks of how good the answers are."""
