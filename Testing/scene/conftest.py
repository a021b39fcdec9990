"""A real MRML scene, from Kitware's slicer-core wheel: no application and no Qt."""

import pytest

from ..files import slicer_reads

slicer = slicer_reads.wheel()

from CurveSamplingLib import CurveSamplingLogic, loadExample  # noqa: E402

from . import nodes, pairs  # noqa: E402

MODULE_LOGICS = {
    "Volumes": "vtkSlicerVolumesLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Transforms": "vtkSlicerTransformLogic",
    "Colors": "vtkSlicerColorLogic",
}


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    cache, files = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(tmp_path_factory.mktemp("cache")))
    files.SetCacheManager(cache)
    scene.SetDataIOManager(files)
    scene.SetCacheManager(cache)
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    logics = [getattr(slicer, className)() for className in MODULE_LOGICS.values()]
    for name, logic in zip(MODULE_LOGICS, logics, strict=True):
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
    application.GetColorLogic().AddDefaultColorNodes()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    # Yielded, so that the logics stay alive.
    yield application  # noqa: PT022


@pytest.fixture(autouse=True)
def scene(application):
    slicer.mrmlScene.Clear(False)
    for className in ("vtkMRMLSliceNode", "vtkMRMLSliceCompositeNode"):
        for node in slicer.util.getNodesByClass(className):
            slicer.mrmlScene.RemoveNode(node)
    return slicer.mrmlScene


@pytest.fixture
def example():
    nodes.slice_view()
    return loadExample()


@pytest.fixture
def logic(example):
    logic = CurveSamplingLogic()
    logic.run(example[0], [example[1]], samples=300)
    return logic


@pytest.fixture
def pair(tmp_path):
    return pairs.add_pair(tmp_path)
