"""The `xcb` command."""
