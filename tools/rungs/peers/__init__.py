"""PyTorch and Triton versions of four families, checked and timed as the rungs are."""
