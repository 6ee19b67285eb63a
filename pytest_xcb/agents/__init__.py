"""Drives the vendors' CLIs, and audits what they do."""
