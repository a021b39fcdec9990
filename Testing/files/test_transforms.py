import h5py
import numpy as np
import pytest
import SimpleITK as sitk
import vtk
from scipy.io import savemat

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
    slicer = slicer_reads.wheel()
    scene = slicer.vtkMRMLScene()
    node = scene.AddNode(slicer.vtkMRMLTransformNode())
    (node.SetAndObserveTransformToParent if inverted else node.SetAndObserveTransformFromParent)(
        warp
    )
    writer = scene.AddNode(slicer.vtkMRMLTransformStorageNode())
    writer.SetFileName(str(path))
    assert writer.WriteData(node)
    return path


@pytest.mark.parametrize("suffix", ["tfm", "h5"])
def test_a_thin_plate_spline_agrees_with_slicer(tmp_path, suffix):
    assert_agrees_with_slicer(save_thin_plate(tmp_path / f"warp.{suffix}"))


@pytest.mark.parametrize("suffix", ["tfm", "h5"])
def test_a_warp_that_slicer_inverts_is_never_read_forwards(tmp_path, suffix):
    with pytest.raises(InputError, match="convert it to a grid transform"):
        read_transform(save_thin_plate(tmp_path / f"warp.{suffix}", inverted=True))


def test_such_a_warp_is_read_once_converted_as_the_message_says(tmp_path):
    slicer = slicer_reads.wheel()
    scene, logic = slicer.vtkMRMLScene(), slicer.vtkSlicerTransformLogic()
    logic.SetMRMLScene(scene)
    warp = logic.AddTransform(str(save_thin_plate(tmp_path / "warp.h5", inverted=True)), scene)
    volume, voxels = scene.AddNode(slicer.vtkMRMLScalarVolumeNode()), vtk.vtkImageData()
    voxels.SetDimensions(31, 31, 31)
    voxels.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    volume.SetAndObserveImageData(voxels)
    volume.SetOrigin(-30, -30, 0)
    writer = scene.AddNode(slicer.vtkMRMLTransformStorageNode())
    writer.SetFileName(str(tmp_path / "grid.h5"))
    assert writer.WriteData(logic.ConvertToGridTransform(warp, volume))
    expected = slicer_reads.to_moving(warp, POINTS)
    np.testing.assert_allclose(moved(read_transform(tmp_path / "grid.h5")), expected, atol=0.05)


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


def save_itk(path, *entries):
    """Each entry is a class name, its parameters and its fixed parameters."""
    if path.suffix == ".tfm":
        lines = [
            f"Transform: {kind}\nParameters: {' '.join(map(str, values))}\n"
            f"FixedParameters: {' '.join(map(str, fixed))}\n"
            for kind, values, fixed in entries
        ]
        path.write_text("#Insight Transform File V1.0\n" + "".join(lines))
    elif path.suffix == ".mat":
        with path.open("wb") as file:
            for kind, values, fixed in entries:
                variables = {kind: np.array(values, float), "fixed": np.array(fixed, float)}
                savemat(file, variables, format="4", oned_as="column")
    else:
        with h5py.File(path, "w") as file:
            for index, (kind, values, fixed) in enumerate(entries):
                group = file.create_group(f"TransformGroup/{index}")
                group["TransformType"] = [kind]
                group["TranformParameters"], group["TranformFixedParameters"] = values, fixed
    return path


MATRIX, SHIFT, CENTRE = affine().GetMatrix(), affine().GetTranslation(), affine().GetCenter()
CORNERS = 40.0 * np.vstack([np.eye(4, 3), np.ones(3)])
CLASSES = {
    "MatrixOffsetTransformBase": ([*MATRIX, *SHIFT], CENTRE),
    "FixedCenterOfRotationAffineTransform": ([*MATRIX, *SHIFT, 0, 0, 0], CENTRE),
    "CenteredAffineTransform": ([*MATRIX, *CENTRE, *SHIFT], CENTRE),
    **{
        f"{kernel}SplineKernelTransform": (CORNERS.ravel(), moved(affine(), CORNERS).ravel())
        for kernel in ("ThinPlateR2LogR", "Volume", "ElasticBody", "ElasticBodyReciprocal")
    },
}


@pytest.mark.parametrize("suffix", ["tfm", "h5", "mat"])
@pytest.mark.parametrize("kind", CLASSES)
def test_a_class_that_simpleitk_lacks_is_read_from_any_container(tmp_path, kind, suffix):
    path = save_itk(tmp_path / f"t.{suffix}", (f"{kind}_float_3_3", *CLASSES[kind]))
    found = moved(read_transform(path))
    np.testing.assert_allclose(found, moved(affine()), atol=1e-6)


@pytest.mark.parametrize("suffix", ["h5", "mat"])
def test_an_old_bspline_with_its_bulk_is_read_from_any_container(tmp_path, suffix):
    entries = [
        (f"{kind}Transform_double_3_3", part.GetParameters(), part.GetFixedParameters())
        for kind, part in (("BSplineDeformable", spline()), ("Affine", affine()))
    ]
    found = moved(read_transform(save_itk(tmp_path / f"t.{suffix}", *entries)))
    np.testing.assert_allclose(found, moved(affine()) + moved(spline()) - POINTS, atol=1e-9)


def test_a_landmark_warp_in_a_composite_takes_its_turn(tmp_path):
    targets = CORNERS + np.random.default_rng(3).normal(0, 3, CORNERS.shape)
    path = save_itk(
        tmp_path / "t.h5",
        ("CompositeTransform_double_3_3", [], []),
        ("AffineTransform_double_3_3", [*MATRIX, *SHIFT], CENTRE),
        ("ElasticBodySplineKernelTransform_double_3_3", CORNERS.ravel(), targets.ravel()),
    )
    np.testing.assert_allclose(read_transform(path)(CORNERS), moved(affine(), targets), atol=1e-6)


def test_velocities_that_vary_in_time_are_integrated(tmp_path):
    grid = [2, 2, 2, 2, 0, 0, 0, 0, 50, 50, 50, 1, *np.eye(4).ravel()]
    velocities = np.repeat([[1.0, 0, 0], [3, 0, 2]], 8, axis=0).ravel()
    path = save_itk(
        tmp_path / "t.h5", ("TimeVaryingVelocityFieldTransform_double_3_3", velocities, grid)
    )
    np.testing.assert_allclose(moved(read_transform(path)), np.add(POINTS, (2, 0, 1)))


@pytest.mark.parametrize("suffix", ["h5", "mat"])
def test_a_file_cut_short_is_damaged_and_a_sound_one_of_another_kind_is_not(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    sitk.WriteTransform(affine(), path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        read_transform(path)
    if suffix == "mat":
        savemat(path, {"Affine": np.eye(4)})
    else:
        h5py.File(path, "w").close()
    with pytest.raises(InputError, match="but not an ITK transform"):
        read_transform(path)


@pytest.mark.parametrize("count", [0, 5, 7])
def test_a_wrong_number_of_parameters_never_reaches_itk(tmp_path, count):
    path = save_itk(tmp_path / "t.tfm", ("Euler3DTransform_double_3_3", [0.1] * count, CENTRE))
    with pytest.raises(InputError, match="damaged"):
        read_transform(path)


def test_a_scan_is_not_a_transform(tmp_path):
    sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkInt16), tmp_path / "scan.nrrd")
    with pytest.raises(InputError, match="one vector per voxel"):
        read_transform(tmp_path / "scan.nrrd")
