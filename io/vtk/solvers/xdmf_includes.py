"""What the XInclude elements of an XDMF file stand for.

VTK's reader crashes on a grid that is left without its mesh because an ``xpointer`` finds nothing.
So the paths that solvers write are followed here first. Any other is left to VTK.
"""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

INCLUDE_TAGS = [f"{{http://www.w3.org/{year}/XInclude}}include" for year in (2001, 2003)]

_STEP = re.compile(r"(//?)(\w+|\*)((?:\[[^\[\]]*\])*)")
_ATTRIBUTE = re.compile(r"""@(\w+)\s*=\s*(?:'([^']*)'|"([^"]*)")""")
_TAGS = re.compile(r"self::\w+(\s+or\s+self::\w+)*")


def pointed_to(root: Element, xpointer: str) -> list[Element] | None:
    """The elements that ``xpointer`` picks in the document ``root``; ``None`` if unknown."""
    if not xpointer:
        return [root]
    if numbers := re.fullmatch(r"element\(((?:/\d+)+)\)", xpointer):
        xpointer = "xpointer({})".format(re.sub(r"\d+", r"*[\g<0>]", numbers[1]))
    if not (path := re.fullmatch(rf"xpointer\(((?:{_STEP.pattern})+)\)", xpointer.strip())):
        return None
    document = Element("")
    document.append(root)
    found, has_includes = [document], False
    for slashes, tag, predicates in _STEP.findall(path[1]):
        if slashes == "//":
            found = list(dict.fromkeys(inner for outer in found for inner in outer.iter()))
        parents, found = found, []
        for parent in parents:
            has_includes |= any(child.tag in INCLUDE_TAGS for child in parent)
            children = [child for child in parent if tag in ("*", child.tag)]
            if (chosen := _filtered(children, predicates)) is None:
                return None
            found += chosen
    # What is not found here may come from another include.
    return None if has_includes and not found else found


def _filtered(siblings: list[Element], predicates: str) -> list[Element] | None:
    for predicate in map(str.strip, re.findall(r"\[(.*?)\]", predicates)):
        if re.fullmatch(r"[0-9]{1,9}", predicate):
            siblings = [each for n, each in enumerate(siblings, 1) if n == int(predicate)]
        elif match := _ATTRIBUTE.fullmatch(predicate):
            siblings = [each for each in siblings if each.get(match[1]) == (match[2] or match[3])]
        elif re.fullmatch(r"[A-Za-z_]\w*", predicate):  # those that have such a child
            siblings = [each for each in siblings if each.find(predicate) is not None]
        elif _TAGS.fullmatch(predicate):
            tags = re.findall(r"self::(\w+)", predicate)
            siblings = [each for each in siblings if each.tag in tags]
        else:
            return None
    return siblings
