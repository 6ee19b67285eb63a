"""What the adapters of the vendors' CLIs share."""
