"""Non-linear transforms map as ITK does, and say where they cannot."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk

from RegistrationConfidenceLib.Registration import Registration

from . import nodes
from .pairs import (
    POINTS,
    assert_right,
    rigid_3d,
    run,
    summary,
)


def spline(size, amplitude, cells=3):
    itk = sitk.BSplineTransform(3)
    itk.SetTransformDomainOrigin([-size / 2] * 3)
    itk.SetTransformDomainPhysicalDimensions([size] * 3)
    itk.SetTransformDomainMeshSize([cells] * 3)
    values = np.random.default_rng(0).normal(0, amplitude, (3, len(itk.GetParameters()) // 3))
    itk.SetParameters((values * [[1], [1], [0]]).ravel().tolist())
    return itk


@pytest.mark.parametrize("kind", ["affine", "spline", "field", "composite"])
def test_every_kind_of_transform_maps_as_itk_does(tmp_path, kind):
    grid = (12, 12, 12), (-44, -44, -44), (8, 8, 8)
    field = sitk.TransformToDisplacementField(spline(100, 3), sitk.sitkVectorFloat64, *grid)
    itk = {
        "affine": rigid_3d(),
        "spline": spline(100, 3),
        "field": sitk.DisplacementFieldTransform(field),
        "composite": sitk.CompositeTransform([rigid_3d(), spline(100, 3)]),
    }[kind]
    toMoving = Registration(nodes.transform(itk, tmp_path)).toMoving()
    points = np.random.default_rng(1).uniform(-40, 40, (50, 3))
    expected = [itk.TransformPoint(point) for point in points.tolist()]
    # Slicer interpolates a displacement field cubically, and ITK linearly.
    assert np.allclose(toMoving(points), expected, atol=0.3 if kind == "field" else 1e-4)
    assert toMoving.covers(points).all()
    assert toMoving.covers(np.array([(0.0, 55, 0)])).all() == (kind == "affine")


def test_a_thin_plate_spline_set_towards_its_parent(pair):
    corners = np.array([(x, y, z) for x in (-90, 90) for y in (-90, 90) for z in (-9, 9)], float)
    source, target, plate = vtk.vtkPoints(), vtk.vtkPoints(), vtk.vtkThinPlateSplineTransform()
    for corner in corners:
        source.InsertNextPoint(np.array(rigid_3d().TransformPoint(corner)) * nodes.FLIP)
        target.InsertNextPoint(corner * nodes.FLIP)
    plate.SetBasisToR()
    plate.SetSourceLandmarks(source)
    plate.SetTargetLandmarks(target)
    pair[2].SetAndObserveTransformToParent(plate)
    assert_right(run(*pair)[0])


def test_a_point_outside_a_splines_domain_says_so(pair, tmp_path):
    both = nodes.transform(sitk.CompositeTransform([rigid_3d(), spline(100, 0.1)]), tmp_path)
    report, _ = run(*pair[:2], both, pair[3])
    outside = (np.abs(POINTS) > 50).any(axis=1)
    assert 0 < outside.sum() < len(outside)
    assert np.array_equal(report.status == "outside the transform's domain", outside)
    assert np.isfinite(report.errors[~outside]).all()


def test_points_through_a_folding_warp_are_flagged_never_misplaced(pair, tmp_path):
    itk = spline(200, 22, cells=8)
    starts = np.pad(np.random.default_rng(0).uniform(-60, 60, (300, 2)), ((0, 0), (0, 1)))
    points = nodes.markups([itk.TransformPoint(point) for point in starts.tolist()])
    report, logic = run(*pair[:2], nodes.transform(itk, tmp_path), points, space="moving")
    flagged = np.isin(report.status, ["folding", "no inverse", "outside the moving image"])
    assert 0.05 < flagged.mean() < 0.9
    assert np.allclose(report.points[~flagged], starts[~flagged], atol=0.1)
    assert "folds" in summary(logic)
    assert slicer.util.arrayFromVolume(logic.outputs.get("folding")).any()
