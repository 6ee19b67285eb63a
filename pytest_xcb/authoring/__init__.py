"""The commands that write contracts, faults and locks. Each changes all its files or none."""
