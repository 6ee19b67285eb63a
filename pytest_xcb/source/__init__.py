"""Source text: decoding, edits, diffs, and dropping tests from a file."""
