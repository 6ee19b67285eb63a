"""Replays a command in a fresh virtual machine: one guest protocol, under a driver for Lima or QEMU."""
