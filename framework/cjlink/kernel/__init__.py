"""Contracts, the plugin registry, digests, dispatch and gates. It holds no statistics."""
