"""conda-forge's Conduit, which ``tools/setup.sh`` puts in build/conduit if it has a micromamba."""

import importlib
import sys
from types import ModuleType

import pytest

from support import ROOT

_PACKAGES = ROOT / "build/conduit/lib/python{}.{}/site-packages".format(*sys.version_info)


def conduit():
    """The module, with its ``blueprint``. Without it the test is skipped."""
    if "conduit" not in sys.modules:
        if not (_PACKAGES / "conduit").exists():
            pytest.skip("It needs conda-forge's Conduit, for this version of Python.")
        # Its reader and writer of files need a newer OpenSSL than this Python has loaded.
        sys.modules["conduit.relay"] = ModuleType("conduit.relay")
        sys.path.append(str(_PACKAGES))
        try:
            importlib.import_module("conduit")
        finally:
            sys.path.pop()
    return sys.modules["conduit"]


def example(name, *arguments):
    """One of Conduit's own meshes, which its ``verify`` has accepted."""
    node = conduit().Node()
    getattr(conduit().blueprint.mesh.examples, name)(*arguments, node)
    assert is_valid(node)
    return node


def is_valid(node):
    return conduit().blueprint.mesh.verify(node, conduit().Node())


def by_paths(node, start=""):
    """The leaves of a node that has no lists, as one dictionary of copies."""
    found = {}
    for name in node.child_names():
        if (child := node.fetch_existing(name)).number_of_children():
            found |= by_paths(child, f"{start}{name}/")
        else:
            value = child.value()
            found[start + name] = value if isinstance(value, str) else value.copy()
    return found


def node_of(paths):
    node = conduit().Node()
    for path, value in paths.items():
        node[path] = value
    return node
