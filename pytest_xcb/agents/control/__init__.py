"""Supervised two-way connections to a vendor's CLI: Codex's `app-server` and Claude's control protocol."""
