"""The environments, and the compiles that they run."""
