"""Who answers the roles: the vendors' CLIs, the model-free baseline, and plugins."""
