"""Copying the tree to another machine, and running the suite there."""
