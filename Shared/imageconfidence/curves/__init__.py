"""MCMC sampling of closed curves."""
