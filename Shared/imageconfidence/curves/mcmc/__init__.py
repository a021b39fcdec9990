"""Running Markov chains, and judging their convergence."""
