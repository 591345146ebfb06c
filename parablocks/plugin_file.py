"""How the plugin's XML finds the package, and the copy of it that ``parablocks plugin`` writes.

A plugin in Python would be simpler, but ParaView 5.11 cannot load one on Python 3.11. And XML can
run Python in one way only: through an object of ParaView's that takes a script. So each filter
has such an object as a subproxy, which ParaView makes first. It is an animation cue, since unlike
the Programmable Filter that puts no names among those of the user's script.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from parablocks import installation
from parablocks.installation import PACKAGE

NAME = "Parablocks.xml"  # Manage Plugins lists a plugin under the name of its file

_PLUGIN_XML = PACKAGE / "plugin" / "plugin.xml"
_LOADER = "ParablocksLoader"


def add_loader(root: Element, owner: str = "") -> None:
    """Have ParaView run ``startup/loader.py`` before it makes any Python proxy under ``root``.

    Args:
        root: That of a plugin's XML.
        owner: For a user's own plugin, the name of one of its filters. Such a plugin may be used
            first or alone, so it has a loader of its own, which knows where this installation is.
    """
    name, script_text = owner + _LOADER, _script(installation.as_json()) if owner else _script()
    for proxy in root.findall("*/*[@si_class='vtkSIPythonSourceProxy']"):
        if "base_proxyname" not in proxy.attrib:  # or else it inherits the subproxy
            subproxy = SubElement(proxy, "SubProxy")
            SubElement(subproxy, "Proxy", name="Loader", proxygroup="misc", proxyname=name)
    [misc] = root.findall("*[@name='misc']")
    cue = SubElement(misc, "Proxy", name=name, processes="client|dataserver")
    cue.set("class", "vtkPythonAnimationCue")
    # ParaView sends an object its default values as soon as it has made it, in this order.
    script = SubElement(cue, "StringVectorProperty", name="Script", command="SetScript")
    script.attrib.update(number_of_elements="1", default_values=script_text)
    tick = SubElement(cue, "DoubleVectorProperty", name="Tick", command="Tick")
    tick.attrib.update(number_of_elements="3", default_values="0 0 0")


def write(folder: Path) -> Path:
    """Write a plugin that knows where this installation is. Returns its path."""
    plugin = ElementTree.parse(_PLUGIN_XML)
    [script] = plugin.findall(f"*/*[@name='{_LOADER}']/*[@name='Script']")
    script.set("default_values", _script(installation.as_json(), digest()))
    folder.mkdir(parents=True, exist_ok=True)
    plugin.write(folder / NAME)
    return (folder / NAME).absolute()


def digest() -> str:
    """What changes whenever the filters' descriptions do."""
    return hashlib.sha256(_PLUGIN_XML.read_bytes()).hexdigest()


def _script(*arguments: str) -> str:
    """It is one line, since line breaks are lost when a server sends its XML to a client."""
    loader = (PACKAGE / "startup" / "loader.py").read_text("utf-8")
    statements = [
        "import paraview.modules.vtkRemotingAnimation",  # before Python sees an object of it
        "start_cue = tick = end_cue = lambda cue: None",
        f"exec({loader!a})",
        f"load({', '.join(map(ascii, arguments))})",
    ]
    return "; ".join(statements)
