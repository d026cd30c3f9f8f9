"""Grade a hub once, freeze it, and carry its rubric to each cohort that is linked to it."""
