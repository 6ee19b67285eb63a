"""The Claude Code CLI: `-p` with stream-JSON, and the control protocol inside that stream."""
