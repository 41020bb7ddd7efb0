"""A user's own kernel: its starter, its build against the harness, and its trial."""
