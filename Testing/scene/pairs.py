"""A registered pair of single-slice phantoms, and what is true of it."""

import numpy as np
import SimpleITK as sitk

from imageconfidence.registration.phantoms import phantom_pair
from ImageConfidenceLib.Outputs.Tables import readSummary
from RegistrationConfidenceLib import RegistrationConfidenceLogic

from . import nodes

# Single slices match in a fraction of a second, and go through the same scene code as volumes.
FLAT = phantom_pair(2, points=24)
POINTS = np.pad(FLAT.points, ((0, 0), (0, 1)))
TRUTH = np.pad(FLAT.true_positions(), ((0, 0), (0, 1)))
IN_MOVING = np.pad(FLAT.landmarks()[1], ((0, 0), (0, 1)))
FIXED, MOVING = (sitk.JoinSeries([image]) for image in (FLAT.fixed, FLAT.moving))


def rigid_3d():
    origin, *ends = (np.array(FLAT.transform.TransformPoint(p)) for p in [(0, 0), (1, 0), (0, 1)])
    matrix = np.eye(3)
    matrix[:2, :2] = np.column_stack(ends) - origin[:, None]
    return sitk.AffineTransform(matrix.ravel().tolist(), [*origin, 0])


def add_pair(folder):
    """Fixed, moving, transform and points."""
    volumes = nodes.volume(FIXED, "Fixed"), nodes.volume(MOVING, "Moving")
    return *volumes, nodes.transform(rigid_3d(), folder), nodes.markups(POINTS)


def run(*inputs, **options):
    logic = RegistrationConfidenceLogic()
    return logic.run(*inputs, **options), logic


def assert_right(report, truth=TRUTH):
    assert np.median(np.linalg.norm(report.centres - truth, axis=1)) < 0.5
    assert report.contains(truth).mean() > 0.9


def summary(logic):
    return " ".join(readSummary(logic.outputs.get("points")))
