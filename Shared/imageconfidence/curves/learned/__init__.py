"""The default posterior and its sampler."""
