"""Deciding what changed: between two runs, and over many."""
