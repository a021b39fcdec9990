"""The transform with its measured error taken out, as a new node."""

import tempfile
from pathlib import Path

import SimpleITK as sitk
import slicer

from imageconfidence import InputError
from imageconfidence.files.transforms import write_transform
from ImageConfidenceLib import Node
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Outputs.Records import RECORD_ATTRIBUTE, recordText

from .Matching import Matched
from .Registration import FIXED_ROLE, MOVING_ROLE, REPLACED_ROLE, RegistrationNodes


def addCorrected(corrected: sitk.Transform, matched: Matched, nodes: RegistrationNodes) -> Node:
    """The node is the user's: no later run writes to it, and no volume is moved under it."""
    node, storage = slicer.vtkMRMLTransformNode(), slicer.vtkMRMLTransformStorageNode()
    # Slicer's own reader turns ITK's LPS grids into its RAS ones.
    with tempfile.TemporaryDirectory() as folder:
        write_transform(path := Path(folder) / "corrected.h5", corrected)
        storage.SetFileName(str(path))
        if not storage.ReadData(node):
            raise InputError(_("Slicer could not read the corrected transform."))
    node.SetName(slicer.mrmlScene.GenerateUniqueName(f"{matched.name} corrected"))
    node.SetAttribute(RECORD_ATTRIBUTE, recordText(matched.record))
    slicer.mrmlScene.AddNode(node)
    node.StorableModified()  # its file is gone, so saving the scene must write one
    for role, named in zip((FIXED_ROLE, MOVING_ROLE, REPLACED_ROLE), nodes, strict=True):
        if named and slicer.mrmlScene.IsNodePresent(named):
            node.SetNodeReferenceID(role, named.GetID())
    return node
