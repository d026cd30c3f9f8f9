"""Link spokes to a hub: apply the contract's rules, run Phase A, and fit each spoke."""
