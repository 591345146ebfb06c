"""The types of the functions' arguments."""

from __future__ import annotations

import datetime
import os
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

# Arrays, xarray's objects and VTK's have no type in common, and none of those libraries is needed.
Data = TypeVar("Data")
Seeds: TypeAlias = Any

Names: TypeAlias = str | Sequence[str]
Text: TypeAlias = str | os.PathLike[str]
Moment: TypeAlias = float | str | datetime.date | np.datetime64
Duration: TypeAlias = float | str | datetime.timedelta | np.timedelta64
