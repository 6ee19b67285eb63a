"""The commands that a session may run, and the publication of what they change."""
