"""Runs the check on real MPI stacks. The tests, the GPU comparison and the benchmark share it."""
