"""Runs a suite on the unchanged source, and then against faults or mutants."""
