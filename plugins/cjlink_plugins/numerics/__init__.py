"""Likelihood, Laplace approximation and NUTS: written once, and public for plugin authors."""
