"""Scans of a project's own suite with generated mutants."""
