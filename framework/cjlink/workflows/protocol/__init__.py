"""The file that is frozen: the protocol of a simulated study, or the plan of a real one."""
