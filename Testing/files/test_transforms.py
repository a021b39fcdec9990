import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk

from imageconfidence import InputError
from imageconfidence.files.transforms import read_transform

from . import slicer_reads

POINTS = np.random.default_rng(0).uniform(2, 28, (20, 3))


def moved(transform, points=POINTS):
    if callable(transform):
        return transform(points)
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def affine():
    return sitk.AffineTransform([0.9, 0.1, 0, -0.2, 1.1, 0.1, 0, 0.1, 1], (3, -2, 1), (5, 5, 5))


def spline():
    transform = sitk.BSplineTransformInitializer(sitk.Image(31, 31, 31, sitk.sitkUInt8), [2] * 3)
    transform.SetParameters(np.random.default_rng(1).normal(0, 2, 375).tolist())
    return transform


def text_of(transform, tmp_path):
    sitk.WriteTransform(transform, str(tmp_path / "scratch.tfm"))
    return (tmp_path / "scratch.tfm").read_text()


def assert_agrees_with_slicer(path):
    expected = slicer_reads.to_moving(slicer_reads.transform(path), POINTS)
    assert np.abs(expected - POINTS).max() > 1
    np.testing.assert_allclose(moved(read_transform(path)), expected, atol=1e-4)


@pytest.mark.parametrize("suffix", ["tfm", "h5"])
def test_a_composite_agrees_with_slicer(tmp_path, suffix):
    path = tmp_path / f"变换.{suffix}"
    sitk.WriteTransform(sitk.CompositeTransform([affine(), spline()]), str(path))
    assert_agrees_with_slicer(path)


def test_an_old_bspline_with_a_bulk_transform_agrees_with_slicer(tmp_path):
    old = text_of(spline(), tmp_path).replace("BSplineTransform", "BSplineDeformableTransform")
    (tmp_path / "old.tfm").write_text(old + text_of(affine(), tmp_path).partition("\n")[2])
    assert_agrees_with_slicer(tmp_path / "old.tfm")


def test_a_displacement_field_agrees_with_slicer(tmp_path):
    field = sitk.TransformToDisplacementField(
        affine(), size=[9] * 3, outputOrigin=[-5] * 3, outputSpacing=[5] * 3
    )
    sitk.WriteImage(field, tmp_path / "field.nrrd")
    assert_agrees_with_slicer(tmp_path / "field.nrrd")


def save_thin_plate(path, inverted=False):
    warp = vtk.vtkThinPlateSplineTransform()
    warp.SetBasisToR()
    sources, targets = vtk.vtkPoints(), vtk.vtkPoints()
    rng = np.random.default_rng(2)
    for point in rng.uniform(-40, 40, (8, 3)):
        sources.InsertNextPoint(point)
        targets.InsertNextPoint(point + rng.normal(0, 3, 3))
    warp.SetSourceLandmarks(sources)
    warp.SetTargetLandmarks(targets)
    scene = slicer.vtkMRMLScene()
    node = scene.AddNode(slicer.vtkMRMLTransformNode())
    (node.SetAndObserveTransformToParent if inverted else node.SetAndObserveTransformFromParent)(
        warp
    )
    writer = scene.AddNode(slicer.vtkMRMLTransformStorageNode())
    writer.SetFileName(str(path))
    assert writer.WriteData(node)
    return path


def test_a_thin_plate_spline_is_read_once_saved_as_the_message_says(tmp_path):
    with pytest.raises(InputError, match=r"save it from Slicer as \.tfm"):
        read_transform(save_thin_plate(tmp_path / "warp.h5"))
    assert_agrees_with_slicer(save_thin_plate(tmp_path / "warp.tfm"))


@pytest.mark.parametrize("suffix", ["tfm", "h5"])
def test_a_warp_that_slicer_inverts_is_never_read_forwards(tmp_path, suffix):
    with pytest.raises(InputError, match="convert it to a grid transform"):
        read_transform(save_thin_plate(tmp_path / f"warp.{suffix}", inverted=True))


def test_a_transform_saved_by_notepad_is_the_same(tmp_path):
    (tmp_path / "T.TFM").write_text(text_of(affine(), tmp_path), "utf-8-sig", newline="\r\n")
    np.testing.assert_allclose(moved(read_transform(tmp_path / "T.TFM")), moved(affine()))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text + text, "lists 2 transforms"),
        (lambda text: text.replace("0.9 ", ""), "damaged"),
        (lambda text: text.replace("0.9", "nan"), "damaged"),
        (lambda text: text.partition("Fixed")[0], "damaged"),
        (lambda text: text[:-3], "damaged"),
        (lambda text: "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "bare matrix"),
    ],
)
def test_a_faulty_transform_names_its_fault(tmp_path, change, cause):
    (tmp_path / "t.txt").write_text(change(text_of(affine(), tmp_path)))
    with pytest.raises(InputError, match=cause):
        read_transform(tmp_path / "t.txt")


def test_a_minc_transform_is_not_taken_for_lps(tmp_path):
    rows = "Transform_Type = Linear;\nLinear_Transform =\n1 0 0 5\n0 1 0 6\n0 0 1 7;\n"
    (tmp_path / "talairach.xfm").write_text("MNI Transform File\n\n" + rows)
    with pytest.raises(InputError, match="neither an ITK"):
        read_transform(tmp_path / "talairach.xfm")


def test_a_scan_is_not_a_transform(tmp_path):
    sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkInt16), tmp_path / "scan.nrrd")
    with pytest.raises(InputError, match="one vector per voxel"):
        read_transform(tmp_path / "scan.nrrd")


def test_an_elastix_chain_applies_its_initial_transform_first(tmp_path):
    (tmp_path / "TransformParameters.1.txt").write_text(
        '(Transform "EulerTransform")\n(FixedImageDimension 2)\n(CenterOfRotationPoint 0 0)\n'
        f"(TransformParameters {np.pi / 2} 0 0)\n"
        '(InitialTransformParameterFileName "C:\\old (1)\\TransformParameters.0.txt")\n'
    )
    with pytest.raises(InputError, match="which is missing"):
        read_transform(tmp_path / "TransformParameters.1.txt")
    (tmp_path / "TransformParameters.0.txt").write_text(
        '(Transform "TranslationTransform")\n(FixedImageDimension 2)\n(TransformParameters 5 0)\n'
    )
    chain = read_transform(tmp_path / "TransformParameters.1.txt")
    np.testing.assert_allclose(chain.TransformPoint((1, 0)), (0, 6), atol=1e-12)
