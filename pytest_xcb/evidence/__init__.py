"""What is kept of a run: its receipts, and the custody store."""
