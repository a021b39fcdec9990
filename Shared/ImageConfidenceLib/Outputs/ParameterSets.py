"""A module's parameter nodes, and lists of nodes kept on them."""

from collections.abc import Iterable

import slicer

from .. import Node
from .OutputNodes import Outputs

ACTIVE_ATTRIBUTE = "ImageConfidence.Active"


def addParameterNode(moduleName: str) -> Node:
    node = slicer.vtkMRMLScriptedModuleNode()
    node.SetAttribute("ModuleName", moduleName)
    node.SetName(slicer.mrmlScene.GenerateUniqueName(moduleName))
    return slicer.mrmlScene.AddNode(node)


class ParameterSets:
    def __init__(self, moduleName: str) -> None:
        self._moduleName = moduleName
        self._placeholder: Node = None

    def all(self) -> list[Node]:
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [node for node in nodes if node.GetAttribute("ModuleName") == self._moduleName]

    def preferred(self) -> Node:
        """The one last in use, which after loading a scene is that scene's; or a new one."""
        active = [node for node in self.all() if node.GetAttribute(ACTIVE_ATTRIBUTE)] or self.all()
        if not active:
            self._placeholder = addParameterNode(self._moduleName)
            return self._placeholder
        unused = self._placeholder
        if unused in active[:-1] and not Outputs(unused, "").roles():
            slicer.mrmlScene.RemoveNode(unused)
        return active[-1]

    def activate(self, chosen: Node) -> None:
        for node in self.all():
            node.SetAttribute(ACTIVE_ATTRIBUTE, "true" if node is chosen else None)


def referenced(owner: Node, role: str) -> list[Node]:
    """Plain references, which the scene keeps right when a node is removed or renumbered."""
    count = owner.GetNumberOfNodeReferences(role)
    return list(filter(None, (owner.GetNthNodeReference(role, n) for n in range(count))))


def setReferenced(owner: Node, role: str, nodes: Iterable[Node]) -> None:
    ids = list(dict.fromkeys(node.GetID() for node in nodes))
    with slicer.util.NodeModify(owner):
        owner.RemoveNodeReferenceIDs(role)
        for nodeId in ids:
            owner.AddNodeReferenceID(role, nodeId)
        owner.Modified()
