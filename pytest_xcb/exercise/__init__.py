"""The qualification of candidates against contracts."""
