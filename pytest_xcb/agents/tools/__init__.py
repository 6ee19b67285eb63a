"""The host-owned command tools, as a provider's session meets them."""
