"""Example data, generated so that it needs no download."""

from dataclasses import dataclass

import numpy as np
import slicer

from imageconfidence.registration.phantoms import PhantomPair, phantom_pair
from ImageConfidenceLib import Node
from ImageConfidenceLib.Nodes.Coordinates import motionToRas
from ImageConfidenceLib.Nodes.Markups import addMarkups, writePoints
from ImageConfidenceLib.Nodes.Views import showBackground
from ImageConfidenceLib.Nodes.Voxels import addVolume

from .Display import ARROW_COLOUR, styleTargets
from .Registration import FIXED_ROLE, MOVING_ROLE

LANDMARK_PAIRS = 24


@dataclass(frozen=True)
class Example:
    fixed: Node
    moving: Node
    transform: Node  # a rigid registration that misses a smooth warp
    points: Node
    landmarks: tuple[Node, Node]
    phantom: PhantomPair  # which knows the truth


def loadExample() -> Example:
    """Add a pair of phantoms as a registration tool leaves them, with targets and landmarks."""
    phantom = phantom_pair(3, warp=6.0, points=LANDMARK_PAIRS, seed=12)
    fixed, moving = addVolume(phantom.fixed, "Fixed"), addVolume(phantom.moving, "Moving")
    name = slicer.mrmlScene.GenerateUniqueName("Rigid")
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode", name)
    corners = np.vstack([np.eye(3), np.zeros(3)]).tolist()
    *ends, origin = map(np.array, map(phantom.transform.TransformPoint, corners))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([*(end - origin for end in ends), origin])
    transform.SetMatrixTransformFromParent(motionToRas(matrix))
    transform.SetNodeReferenceID(FIXED_ROLE, fixed.GetID())
    transform.SetNodeReferenceID(MOVING_ROLE, moving.GetID())
    moving.SetAndObserveTransformNodeID(transform.GetID())

    height = 1.0  # the middle of a slice
    rays = np.exp(2j * np.pi * np.arange(8) / 8)
    places = np.concatenate([40 * rays, 17 * rays[1::2]])
    points = _addList("Targets", "T", np.column_stack([places.real, places.imag, [height] * 12]))
    styleTargets(points)
    here, there = phantom.landmarks()
    landmarks = _addList("Fixed landmarks", "L", here), _addList("Moving landmarks", "L", there)
    landmarks[1].SetAndObserveTransformNodeID(transform.GetID())
    for node in landmarks:
        node.SetDisplayVisibility(False)
    showBackground(fixed, (0, 0, height))
    return Example(fixed, moving, transform, points, landmarks, phantom)


def _addList(name: str, prefix: str, positions: np.ndarray) -> Node:
    node = addMarkups("vtkMRMLMarkupsFiducialNode", name, ARROW_COLOUR)
    writePoints(node, positions, [f"{prefix}{row + 1}" for row in range(len(positions))])
    return node
