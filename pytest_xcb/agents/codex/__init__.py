"""The Codex CLI, run with no tools and audited."""
