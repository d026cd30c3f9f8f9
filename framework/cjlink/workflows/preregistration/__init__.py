"""Load, freeze and run a study, be it a plan or a simulation."""
