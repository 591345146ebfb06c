"""Ways to spoil a valid file by its structure. Each takes Hypothesis's ``draw``, and bytes."""

import copy
import json
import re
import struct

from hypothesis import strategies as st

WHOLE_NUMBERS = (
    *(0, 1, 2, 3, 4, 5, 7, 42, 255, 1000, 2**16, 10**6, 10**8, 10**9, 10**12, 10**19, 10**400),
    *(2**31 - 1, 2**31, 2**32, 2**63 - 1, 2**63, 2**64 - 1, -1, -2, -1000, -(2**31), -(2**63)),
)
FRACTIONS = 0.5, -0.0, 1e-320, 1e-30, 1e30, 1e308, -1e308, float("inf"), float("nan")
ODD_TEXTS = (
    *(b"", b" ", b"\0", b"\r", b"\n", b"\xff", b"\xef\xbb\xbf", "é²٣".encode(), b'"', b"'", b"#"),
    *(b"(", b")", b",", b";", b":", b"=", b"<", b"&", b"%d", b"%s", b"*", b".", b"..", b"/"),
    *(b"x" * 5000, b"9" * 5000, b"(" * 5000, b"[" * 5000, b"1 " * 5000, b"\n" * 5000),
)
NUMBERS = [str(number).encode() for number in (*WHOLE_NUMBERS, *FRACTIONS)]
JSON_VALUES = *WHOLE_NUMBERS, *FRACTIONS, None, True, "", "x", "\0", "\ud800", [], {}, [[]], [None]

_NUMBER = rb"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_WORD = rb"[A-Za-z_][\w.]*"
_VALUE = rb'(?<==")[^"]*(?=")|(?<=[:=] )[^\r\n]+'
_LINE = rb"<[^<>]*>|[^<\n]+\n?"


def below(draw, count):
    """A number below ``count``, made of bits.

    Among its integers Hypothesis puts constants from the modules that happen to be loaded, so that
    a test would have other cases alone than in the whole suite.
    """
    return sum(draw(st.booleans()) << bit for bit in range(count.bit_length() + 1)) % count


def pick(draw, options):
    return options[below(draw, len(options))]


def text(draw, content, words=b""):
    """Change a number, a word, a value or a line. New words are the file's own, or ``words``."""
    pattern = pick(draw, (_NUMBER, _NUMBER, _NUMBER, _WORD, _VALUE, _LINE))
    if not (found := list(re.finditer(pattern, content))):
        return content
    old = pick(draw, found)
    others = [match[0] for match in found]
    options = {
        _NUMBER: [NUMBERS, NUMBERS, NUMBERS, ODD_TEXTS],
        _WORD: [others, words.split() or others, ODD_TEXTS],
        _VALUE: [others, NUMBERS, ODD_TEXTS, words.split() or others],
        _LINE: [[b""], [old[0] * 2], [other + old[0] for other in others]],
    }
    return content[: old.start()] + pick(draw, pick(draw, options[pattern])) + content[old.end() :]


def binary(draw, content, order="<"):
    """Overwrite a count or a size, flip a bit, cut the end off, or leave out or repeat a part."""
    at = below(draw, max(len(content), 1))
    how = pick(draw, ("I", "Q", "flip", "flip", "cut", "splice"))
    if how == "cut":
        return content[:at]
    if how == "splice":
        return content[:at] + content[below(draw, len(content) + 1) :]
    if how == "flip":
        new = bytes(byte ^ 1 << below(draw, 8) for byte in content[at : at + 1])
    else:
        size, at = struct.calcsize(order + how), at - at % 4
        new = struct.pack(order + how, pick(draw, WHOLE_NUMBERS) % 256**size)
    return content[:at] + new + content[at + len(new) :]


def big_endian(draw, content):
    return binary(draw, content, ">")


def header(ending, words=b""):
    """For a file whose text is followed by binary data after ``ending``, if it has that."""

    def mutation(draw, content):
        head, mark, data = content.partition(ending)
        if below(draw, 6) < 5:
            return text(draw, head, words) + mark + data
        return head + mark + binary(draw, data) if data else binary(draw, content)

    return mutation


def all_text(words=b""):
    return header(b"\0" * 99, words)


def npy(draw, content):
    """Change the header of a .npy file, and keep the field for its length right."""
    end = 10 + int.from_bytes(content[8:10], "little")
    if below(draw, 6) == 5:
        return binary(draw, content)
    head = text(draw, content[10:end], b"True False O U9 S0 V0 f2 f16 c8 M8 b1 i1 u8")
    return content[:8] + struct.pack("<H", len(head) % 2**16) + head + content[end:]


def json_text(draw, content):
    try:
        return json.dumps(tree(draw, json.loads(content))).encode()
    except ValueError:  # an earlier mutation has left no JSON
        return content


def tree(draw, root, more=()):
    """Replace, remove or repeat one node of what JSON can hold. It may become one of ``more``."""
    holder = [copy.deepcopy(root)]
    slots = list(_slots_in(holder))
    parent, key = pick(draw, slots)
    how = pick(draw, ("odd", "odd", "other", "remove", "repeat"))
    if how == "remove" and parent is not holder:
        del parent[key]
    elif how == "repeat" and isinstance(parent, list):
        parent.insert(key, parent[key])
    else:
        others = [*(each[name] for each, name in slots), *more]
        parent[key] = copy.deepcopy(pick(draw, JSON_VALUES if how == "odd" else others))
    return holder[0]


def _slots_in(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _slots_in(node[key])
