"""The constants that were tuned together with a model, and so are stored with it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    usual_roughness: float = 0.15  # radii: the first guess
    farthest_pin: float = 2.5  # roughnesses; the outline is bent to meet one that is farther
    # Limits on the log of the factor that a stage predicts.
    least_rescaling: float = -1.5
    most_rescaling: float = 0.8
    coupling: float = 1.0  # of a slice to the shape that its neighbours suggest
    neighbours_log_odds: float = 2.0  # for a place that the slices on both sides hold
    inherited_roughness: float = 0.9  # of the outlined slices', at least, on those between them
