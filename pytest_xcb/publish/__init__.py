"""Copies judged tests into the project."""
