"""The paper's posterior and its sampler."""
