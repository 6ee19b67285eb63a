"""The three roles: what each is told, and the rules its answer is held to."""
