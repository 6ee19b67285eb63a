"""The one launcher of child processes: confinement, limits and joining."""
