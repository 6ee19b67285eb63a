"""The gate inside a coding agent: a stop hook, a skill, and the command that installs them."""
