"""The user's files, tests, imports and configuration."""
