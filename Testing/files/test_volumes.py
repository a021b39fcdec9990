import zlib

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import InputError, limits
from imageconfidence.files.volumes import read_image, write_image
from imageconfidence.files.volumes.padded import write_padded

VOXELS = np.random.default_rng(0).integers(-1000, 1000, (5, 24, 20)).astype(np.int16)


def write_series(folder, heights=range(5), uid="1.2.3.4", shear=0.0):
    folder.mkdir(parents=True, exist_ok=True)
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for index, height in enumerate(heights):
        image = sitk.GetImageFromArray(VOXELS[index])
        image.SetSpacing((0.5, 0.75))
        image.SetMetaData("0008|0060", "CT")
        image.SetMetaData("0020|000d", "1.2.3")
        image.SetMetaData("0020|000e", uid)
        image.SetMetaData("0020|0032", f"10\\{20 + shear * height}\\{3 * height}")
        image.SetMetaData("0020|0037", "1\\0\\0\\0\\1\\0")
        writer.SetFileName(str(folder / f"{uid}-{9 - index}.dcm"))
        writer.Execute(image)
    return folder


def test_a_dicom_folder_is_stacked_by_position_not_by_name(tmp_path):
    write_series(tmp_path / "Müller" / "série")
    image = read_image(tmp_path)
    np.testing.assert_array_equal(sitk.GetArrayViewFromImage(image), VOXELS)
    assert (image.GetSpacing(), image.GetOrigin()) == ((0.5, 0.75, 3), (10, 20, 0))


def test_one_of_several_series_is_chosen_by_one_of_its_files(tmp_path):
    write_series(tmp_path)
    write_series(tmp_path, range(3), uid="1.2.3.55")
    with pytest.raises(InputError, match="2 DICOM series; give one file"):
        read_image(tmp_path)
    assert read_image(tmp_path / "1.2.3.55-8.dcm").GetSize() == (20, 24, 3)


def test_a_dicom_segmentation_is_not_taken_for_a_volume(tmp_path):
    write_series(tmp_path, [0])
    (path,) = tmp_path.iterdir()
    modality = b"\x08\x00\x60\x00"
    data = path.read_bytes()
    assert modality + b"\x02\0\0\0CT" in data
    path.write_bytes(data.replace(modality + b"\x02\0\0\0CT", modality + b"\x04\0\0\0SEG "))
    with pytest.raises(InputError, match="DICOM segmentation"):
        read_image(path)


@pytest.mark.parametrize("fault", [{"heights": [0, 1, 2, 4, 5]}, {"shear": 1.0}])
def test_a_missing_slice_or_a_gantry_tilt_is_not_silently_misplaced(tmp_path, fault):
    with pytest.raises(InputError, match="unevenly spaced or tilted"):
        read_image(write_series(tmp_path, **fault))


@pytest.mark.parametrize("suffix", ["nrrd", "nii", "nii.gz", "mha"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"图.{suffix}"
    write_image(path, sitk.GetImageFromArray(VOXELS))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_image(path)), VOXELS)
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match="incomplete"):
        read_image(path)


@pytest.mark.parametrize("suffix", ["nrrd", "nii", "nii.gz", "mha"])
def test_a_suffix_in_capitals_is_read(tmp_path, suffix):
    write_image(tmp_path / f"a.{suffix}", sitk.GetImageFromArray(VOXELS))
    path = (tmp_path / f"a.{suffix}").rename(tmp_path / f"b.{suffix.upper()}")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_image(path)), VOXELS)


def test_too_large_a_volume_is_refused_from_its_header(tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nendian: little\nencoding: raw\n"
    (tmp_path / "huge.nrrd").write_text(header + "sizes: 5000 5000 5000\n\n")
    with pytest.raises(InputError, match=f"over the limit of {limits.VOXELS:,}"):
        read_image(tmp_path / "huge.nrrd")


def test_a_time_series_is_refused_unless_it_has_one_frame(tmp_path):
    frame = sitk.GetImageFromArray(VOXELS)
    write_image(tmp_path / "one.nrrd", sitk.JoinSeries([frame]))
    write_image(tmp_path / "two.nrrd", sitk.JoinSeries([frame, frame]))
    assert read_image(tmp_path / "one.nrrd").GetSize() == frame.GetSize()
    with pytest.raises(InputError, match="4D"):
        read_image(tmp_path / "two.nrrd")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("box", [np.s_[1:3, 4:9, 2:20], np.s_[:, :, :], np.s_[20:24, 0:3]])
def test_a_padded_block_is_the_whole_image(tmp_path, box, dtype):
    values = VOXELS if len(box) == 3 else VOXELS[0]
    expected = np.zeros(values.shape, dtype)
    expected[box] = abs(values[box]) % 200
    whole = sitk.GetImageFromArray(expected)
    whole.SetOrigin((30, -20, 7))
    whole.SetSpacing((0.5, 0.8, 3))
    whole = sitk.Flip(sitk.PermuteAxes(whole, [1, 0, 2][: len(box)]), [True, False, False])
    used = np.argwhere(sitk.GetArrayViewFromImage(whole))[:, ::-1]
    block = whole[tuple(map(slice, used.min(axis=0).tolist(), (used.max(axis=0) + 1).tolist()))]
    write_padded(tmp_path / "p.nrrd", block, sitk.Compose(whole, whole, whole))
    found = read_image(tmp_path / "p.nrrd")
    assert found.IsSameImageGeometryAs(whole)
    assert sitk.Hash(found) == sitk.Hash(whole)
    # Some readers stop after one gzip member, and all should check its sum.
    _, _, stream = (tmp_path / "p.nrrd").read_bytes().partition(b"\n\n")
    assert zlib.decompress(stream, wbits=31) == sitk.GetArrayViewFromImage(whole).tobytes()
