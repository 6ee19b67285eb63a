"""The Codex CLI: `exec` for a role without tools, and `app-server` for all else."""
