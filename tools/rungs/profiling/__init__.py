"""Runs the suite under Nsight Compute and Nsight Systems, and reads their counters."""
