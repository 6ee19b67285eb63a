"""Contracts: loading, locking, and deciding what to hide."""
