"""Results kept from earlier runs, and the digests that say whether they still hold."""
