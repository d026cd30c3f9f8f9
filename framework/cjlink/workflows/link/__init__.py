"""From evidence to links: apply the contract's rules, run Phase A, and dispatch each spoke."""
