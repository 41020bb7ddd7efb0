"""The `rungs` command: runs the suite, and turns its results into decisions and pictures."""
