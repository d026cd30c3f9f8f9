"""Freeze a graded hub as a reference, and grade the cohorts that are linked to it, or a scale."""
