"""Site models of format version 1, whose coefficients were for another matcher."""

import re

import numpy as np

from ...files.models import Content, checked_array
from .model import LEVELS, Allowance, ResidualModel

# Version 1 kept the size that its training had found only in this sentence.
MEDIAN_RADIUS = re.compile(r"median radius of ([0-9.e+-]+) mm")
NO_ALLOWANCE = [1.0, 1e-3]  # what marked a model that was trained on landmarks


def residual_from_version_1(content: Content, shipped: ResidualModel) -> Content:
    """The shipped network, with the site's radii for each level, its size and its summary."""
    radii = checked_array(content["radii"], (2, len(LEVELS)), positive=True).max(axis=0)
    found = MEDIAN_RADIUS.search(content["summary"])
    millimetres = float(found[1]) / np.interp(0.95, LEVELS, radii) if found else 0.0
    is_from_landmarks = found and content["allowance"] == NO_ALLOWANCE
    allowance = Allowance() if is_from_landmarks else shipped.allowance
    return shipped.to_json() | {
        "radii": radii.tolist(),
        "allowance": allowance._replace(millimetres=millimetres)._asdict(),
        "summary": content["summary"],
    }
