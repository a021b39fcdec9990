"""Sentences for the user, translated wherever the application is there to do it."""

from imageconfidence import InputError

from . import Node

try:
    from slicer.i18n import tr
except ImportError:  # the MRML libraries alone
    tr = str


def refusal(node: Node, sentence: str) -> InputError:
    """The sentence has {name} in place of the node's."""
    return InputError(sentence.format(name=node.GetName()))
