"""Runs real pytest on a staged copy in confined children, and names the outcome of every test."""
