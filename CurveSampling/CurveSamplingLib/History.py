"""Undo for pins, stretches and accepted segments."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import slicer

from ImageConfidenceLib import Node
from ImageConfidenceLib.Nodes.Markups import definedRows

DEPTH = 100
Snapshot = list[tuple[str, tuple[float, ...]]]  # each placed point's label and own coordinates


class History:
    """Notices edits of the followed nodes by comparing them with how it last saw them."""

    def __init__(self) -> None:
        self._entries: deque[tuple[str, Callable[[], None]]] = deque(maxlen=DEPTH)
        self._seen: dict[Node, Snapshot] = {}

    @property
    def last(self) -> str:
        """The name of what `undo` would do, or ""."""
        return self._entries[-1][0] if self._entries else ""

    def add(self, what: str, undo: Callable[[], None]) -> None:
        self._entries.append((what, undo))

    def undo(self) -> None:
        if self._entries:
            self._entries.pop()[1]()

    def clear(self) -> None:
        self._entries.clear()
        self._seen.clear()

    def follow(self, nodes: Sequence[Node], what: str) -> None:
        """Record any edit since the last call. Called between drags, it counts each as one."""
        before, self._seen = self._seen, {node: _snapshot(node) for node in nodes}
        for node, now in self._seen.items():
            if before.get(node, now) != now:
                self.add(what, partial(self._restore, node, before[node]))

    def _restore(self, node: Node, snapshot: Snapshot) -> None:
        # Unset and skipped points stay where they are in the list.
        rows = definedRows(node)
        with slicer.util.NodeModify(node):
            for row, (label, position) in zip(rows, snapshot, strict=False):
                node.SetNthControlPointLabel(row, label)
                node.SetNthControlPointPosition(row, *position)
            for row in reversed(rows[len(snapshot) :]):
                node.RemoveNthControlPoint(row)
            for label, position in snapshot[len(rows) :]:
                node.AddControlPoint(position, label)
        self._seen[node] = _snapshot(node)


def _snapshot(node: Node) -> Snapshot:
    return [
        (node.GetNthControlPointLabel(row), tuple(node.GetNthControlPointPosition(row)))
        for row in definedRows(node)
    ]
