"""Reports. They read receipts and nothing else."""
