"""The sections of a reference, and of the grades of a cohort or a scale."""
