"""Checked by mypy, and never run: a user's program sees real types, and not `Any`."""

from typing import assert_type

import numpy as np
import SimpleITK as sitk

import imageconfidence as ic
from CurveSamplingLib import CurveSamplingLogic
from RegistrationConfidenceLib import RegistrationConfidenceLogic


def package(image: sitk.Image, transform: sitk.Transform, points: np.ndarray) -> None:
    assert_type(ic.sample_curves(image, points), ic.CurveResult)
    assert_type(ic.load_curve_model("model.json"), ic.CurveModel | ic.HistogramModel)
    assert_type(ic.match_pair(image, image, transform), ic.PairMatch)
    assert_type(ic.match_pair(image, image, transform).findings, list[ic.Finding])
    assert_type(ic.predict_error(image, image, transform, points).radii(), np.ndarray)


def console(node: object) -> None:
    assert_type(CurveSamplingLogic().run(node, [node], samples=100), ic.CurveResult)
    assert_type(RegistrationConfidenceLogic().run(node, node, node, level=0.9), ic.ErrorReport)
