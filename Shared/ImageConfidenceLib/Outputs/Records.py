"""How a result was made, as it is kept on the result's nodes."""

import json
from typing import Any

import slicer

from imageconfidence import __version__

from .. import Node

RECORD_ATTRIBUTE = "ImageConfidence.Record"
type Record = dict[str, Any]  # as JSON holds it


def recordText(content: Record) -> str:
    return json.dumps({**content, "version": __version__}, default=str)


def describe(node: Node) -> dict[str, str] | None:
    """How a record names an input."""
    return {"name": node.GetName(), "id": node.GetID()} if node else None


def record(node: Node) -> Record:
    """The inputs, settings, seed and version that an output was made with."""
    return json.loads(node.GetAttribute(RECORD_ATTRIBUTE) or "{}")


def recordedInput(node: Node, key: str) -> Node:
    """The input that an output's record names under `key`, if it is still in the scene."""
    named = record(node).get(key)
    found = slicer.mrmlScene.GetNodeByID(named["id"]) if named else None
    return found if found and describe(found) == named else None
