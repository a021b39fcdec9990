"""For panels.py: the panels, set up on real images."""

from pathlib import Path
from typing import Any

import driver
import numpy as np
import SimpleITK as sitk
import slicer

from CurveSamplingLib.Example import clicksAround
from imageconfidence.registration.registrars import register_affine
from ImageConfidenceLib.Nodes.Markups import addMarkups, writePoints
from ImageConfidenceLib.Nodes.Views import showLayer
from ImageConfidenceLib.Nodes.Voxels import addVolume


def markups(className: str, points: np.ndarray) -> Any:
    node = addMarkups(className, "Outline", (0, 1, 0))
    writePoints(node, points)
    return node


def fresh(module: str) -> Any:
    driver.tidy_window()
    slicer.mrmlScene.Clear()
    driver.layout("OneUpRedSlice")
    return driver.open_panel(module)


def prostate(data: Path, whole: bool, padded: bool = False) -> tuple[Any, sitk.Image, np.ndarray]:
    """The panel set up on a prostate, its image, and boundary points on the middle slice."""
    case = data / "prostate-mr-human" / "case02"
    image, label = (sitk.ReadImage(f"{case}_{part}.nii.gz") for part in ("image", "label"))
    filled = np.flatnonzero(sitk.GetArrayViewFromImage(label).sum(axis=(1, 2)) > 300).tolist()
    slices = filled[::3] if whole else [filled[len(filled) // 2]]
    if padded:
        room = np.subtract((512, 512, 600), image.GetSize()) // 2
        image = sitk.MirrorPad(sitk.Cast(image, sitk.sitkInt16), room.tolist(), room.tolist())
    panel = fresh("CurveSampling")
    panel.parameters.live = False
    panel.parameters.volume = addVolume(image, "Prostate")
    curves = [markups("vtkMRMLMarkupsClosedCurveNode", clicksAround(label, 9, k)) for k in slices]
    panel.parameters.outline = curves[0]
    driver.wait()
    for curve in curves[1:]:
        driver.tick(panel.ui.partsButton, curve.GetName())
    driver.choose(panel.ui.scopeBox, "Whole structure" if whole else "Every outlined slice")
    edge = clicksAround(label, 20, slices[len(slices) // 2])
    showLayer("Background", panel.parameters.volume)
    driver.view().mrmlSliceNode().RotateToVolumePlane(panel.parameters.volume)
    driver.zoom(edge.mean(axis=0), 120)
    return panel, image, edge


def segmented(image: str, labels: str) -> Any:
    """The panel set up on an image file and its segmentation."""
    panel = fresh("CurveSampling")
    panel.parameters.volume = slicer.util.loadVolume(image)
    panel.parameters.outline = slicer.util.loadSegmentation(labels)
    driver.settle(panel)
    return panel


def lung(data: Path) -> tuple[Any, tuple[Any, ...]]:
    """The panel set up on the lung pair after an affine registration, and the same as arguments."""
    case = data / "landmarks-lung-ct" / "case01"
    fixed, moving = (
        sitk.ReadImage(f"{case}_{n}.nii.gz", sitk.sitkFloat32) for n in ("fixed", "moving")
    )
    affine = register_affine(*(sitk.Clamp(image, lowerBound=-1024) for image in (fixed, moving)))
    points = np.loadtxt(f"{case}_fixed_points.csv", delimiter=",", skiprows=1)[:, -3:]
    panel, path = fresh("RegistrationConfidence"), f"{slicer.app.temporaryPath}/affine.tfm"
    sitk.WriteTransform(affine, path)
    given = panel.parameters
    given.fixed, given.moving = addVolume(fixed, "Fixed"), addVolume(moving, "Moving")
    given.transform = slicer.util.loadTransform(path)
    given.points = markups("vtkMRMLMarkupsFiducialNode", points)
    driver.wait()
    return panel, (fixed, moving, affine, points)
