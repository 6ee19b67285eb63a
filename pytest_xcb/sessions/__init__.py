"""Sessions outside an exercise: `xcb run`, and the commands that look after accounts and providers."""
