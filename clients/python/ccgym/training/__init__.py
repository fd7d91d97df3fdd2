"""What `ccgym train` runs: policy iteration over measured flips. docs/models.md has the method."""
