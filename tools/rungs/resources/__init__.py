"""What the compiled kernels use, and a regression gate on that which needs no GPU."""
