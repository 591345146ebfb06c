"""Noticing that an algorithm upstream of a filter has failed.

VTK then skips the filter without telling it. If that happens on one rank, the others wait for that
rank for ever. So while a filter waits for its inputs it observes the executives upstream, each of
which reports an error when its algorithm fails.

VTK also takes an algorithm that has failed for up to date, and would hand on its empty output at
the next update. So the failure stays noted on the algorithm until it runs again.
"""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vtkmodules.vtkCommonCore import VTK_STRING
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.bridge import arrays
from parablocks.bridge.pipeline import host
from parablocks.comm import Group

# How long a rank whose input has failed waits for ranks that may be stuck in another's filter.
SECONDS_FOR_OTHER_RANKS = 20.0

_NOTE = "_parablocks_note"  # an attribute of the executive, which VTK keeps as long as that lives


@dataclass
class _Note:
    """What went wrong when an algorithm last ran. Of its complaints, the first is kept."""

    has_failed: bool = False
    complaint: str = ""


def algorithms_above(algorithm: Any) -> list[Any]:
    """All that feed ``algorithm``, directly or not, in the order in which VTK runs them."""
    found: dict[int, Any] = {}

    def visit(consumer: Any) -> None:
        for port in range(consumer.GetNumberOfInputPorts()):
            for index in range(consumer.GetNumberOfInputConnections(port)):
                producer = host.input_algorithm(consumer, port, index)
                if producer is not None and id(producer) not in found:
                    visit(producer)
                    found[id(producer)] = producer

    visit(algorithm)
    return list(found.values())


def output_of(algorithm: Any, port: int = 0) -> Any:
    """It may be ``None``. Unlike ``GetOutputDataObject``, this starts no pass of the pipeline."""
    return algorithm.GetOutputInformation(port).Get(vtkDataObject.DATA_OBJECT())


def is_out_of_date(algorithm: Any) -> bool:
    """Whether it, or anything above it, has changed since it last ran."""
    executive, output = algorithm.GetExecutive(), output_of(algorithm)
    executive.UpdatePipelineMTime()
    return output is None or bool(executive.GetPipelineMTime() > output.GetUpdateTime())


def has_failed(algorithm: Any) -> bool:
    """Whether it failed when it last ran, or complained and gave nothing."""
    note = _read_note(algorithm)
    if note.has_failed or _own_error(algorithm):
        return True
    if not note.complaint:
        return False
    output = output_of(algorithm)
    kinds = vtkDataObject.POINT, vtkDataObject.ROW
    return output is None or not any(map(output.GetNumberOfElements, kinds))


def described_failure(algorithm: Any, group: Group) -> str:
    name = type(algorithm).__name__
    place = f" on rank {group.rank}" if group.size > 1 else ""
    if error := _own_error(algorithm):
        was_alone = not hasattr(algorithm, "collaborators") or algorithm.collaborators() is None
        return f"Its input has failed{place if was_alone else ''}. {error}"
    cause = _read_note(algorithm).complaint
    return f"{name}, which feeds it, has failed{place}. {cause or 'Check its files and settings.'}"


class Watch:
    """Observes ``filter_`` and all above it, until it is closed.

    ``on_failure`` gets the algorithm that has failed, and VTK's reason if there is one.
    """

    def __init__(self, filter_: Any, on_failure: Callable[[Any, str], None]) -> None:
        self._filter, self._on_failure = filter_, on_failure
        self._observers: list[tuple[Any, int]] = []
        self._deadline: threading.Timer | None = None
        self.above = algorithms_above(filter_)
        for algorithm in (*self.above, filter_):
            self._observe_errors(algorithm.GetExecutive(), self._hear_of_failure)
            if not algorithm.GetNumberOfInputPorts() and not algorithm.HasObserver("ErrorEvent"):
                self._observe_errors(algorithm, _hear_of_complaint)

    def close(self) -> None:
        for subject, tag in self._observers:
            subject.RemoveObserver(tag)
        self._observers.clear()
        if self._deadline:
            self._deadline.cancel()

    def end_run_if_ranks_are_stuck(self, culprit: Any, error: str) -> None:
        """End all ranks unless this watch is closed in time.

        A filter that is not ours, such as Redistribute Data Set, may send messages of its own.
        Ranks that wait inside it cannot be told that this one will not come.
        """
        if self._deadline is None and any(_may_communicate(a, culprit) for a in self.above):
            self._deadline = threading.Timer(SECONDS_FOR_OTHER_RANKS, _end_run, [error])
            self._deadline.daemon = True
            self._deadline.start()

    def _observe_errors(self, subject: Any, hear: Callable[[Any, str], None]) -> None:
        def observer(caller: Any, event: str, text: Any) -> None:
            hear(caller, arrays.legible(arrays.text(text)))

        observer.CallDataType = VTK_STRING  # type: ignore[attr-defined]
        self._observers.append((subject, subject.AddObserver("ErrorEvent", observer)))

    def _hear_of_failure(self, executive: Any, text: str) -> None:
        algorithm = executive.GetAlgorithm()
        reason = "" if "returned failure for request" in text else _without_origin(text)
        if not hasattr(algorithm, "GetLastError"):
            note = _note_on(algorithm)
            note.has_failed, note.complaint = True, note.complaint or reason
        self._on_failure(algorithm, reason)


def _hear_of_complaint(source: Any, text: str) -> None:
    """Many readers report an error and give an empty output, but tell VTK that all went well."""
    note = _note_on(source)
    note.complaint = note.complaint or _without_origin(text)
    host.show(text, is_error=True)  # VTK shows no error that has an observer


def _note_on(algorithm: Any) -> _Note:
    """The note on ``algorithm``, which is begun if there is none."""
    executive = algorithm.GetExecutive()

    def forget(caller: Any, event: str) -> None:
        caller.RemoveObserver(tag)
        delattr(caller.GetExecutive(), _NOTE)

    if not hasattr(executive, _NOTE):
        setattr(executive, _NOTE, _Note())
        tag = algorithm.AddObserver("StartEvent", forget)
    return _read_note(algorithm)


def _read_note(algorithm: Any) -> _Note:
    return getattr(algorithm.GetExecutive(), _NOTE, _Note())


def _own_error(algorithm: Any) -> str:
    return str(getattr(algorithm, "GetLastError", str)())


def _without_origin(text: str) -> str:
    """VTK's error without its source file and its object's address, as a sentence."""
    words = re.sub(r"^.*?\(0x[0-9a-f]+\)[^:]*: ", "", text, count=1, flags=re.DOTALL)
    if words.startswith("Failure when calling method"):  # which is all that VTK says of Python's
        return "It has raised an exception."
    return " ".join(words.split()).rstrip(".") + "."


def _may_communicate(algorithm: Any, culprit: Any) -> bool:
    if hasattr(algorithm, "GetLastError") or algorithm.IsA("vtkPVPostFilter"):
        return False
    if hasattr(algorithm, "GetController"):
        return True
    return algorithm is not culprit and bool(algorithm.GetNumberOfInputPorts())


def _end_run(error: str) -> None:
    print(
        f"{error} The other ranks have not answered for {SECONDS_FOR_OTHER_RANKS:g} seconds, and "
        "may be waiting in a filter in between, so the run is ended.",
        file=sys.__stderr__,
        flush=True,
    )
    os._exit(1)  # MPI's launcher then ends the others. This thread must not call MPI itself.
