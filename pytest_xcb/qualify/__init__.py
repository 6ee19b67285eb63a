"""One attempt, from the lock check to the verdict."""
