"""The Claude Code CLI, run with no tools and audited."""
