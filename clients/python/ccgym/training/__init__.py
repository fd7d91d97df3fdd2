"""What `ccgym train` runs: policy iteration over measured moves. ../../README.md has the method."""
