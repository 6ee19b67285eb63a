"""Contracts: loading, locking, faults, controls and the demonstration."""
