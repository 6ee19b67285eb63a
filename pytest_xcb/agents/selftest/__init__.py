"""Qualifies an installed CLI against the stand-in: on loopback, with no login and no quota."""
