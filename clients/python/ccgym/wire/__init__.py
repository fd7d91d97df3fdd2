"""Talking to the daemon and to a compiler's plugin. docs/protocol.md is the reference."""
