"""Types for ``argparse`` that several commands share. This module imports no VTK."""

import argparse


def count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1")
    return int(text)
