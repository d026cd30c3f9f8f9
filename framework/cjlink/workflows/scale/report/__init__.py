"""A scale in words, tables and plots."""
