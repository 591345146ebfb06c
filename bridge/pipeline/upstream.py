"""Noticing that an algorithm upstream of a filter has failed.

VTK then skips the filter without telling it. If that happens on one rank, the others wait for that
rank for ever. So while a filter waits for its inputs it observes the executives upstream, each of
which reports an error when its algorithm fails.

VTK also takes an algorithm that has failed for up to date, and would hand on its empty output at
the next update. So the failure stays noted on the algorithm until it runs again.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass

from vtkmodules.vtkCommonCore import VTK_STRING, vtkObject
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm, vtkExecutive

from parablocks.bridge import arrays
from parablocks.bridge.pipeline import failures, host
from parablocks.comm import Group

# How long a rank whose input has failed waits for ranks that may be stuck in another's filter.
SECONDS_FOR_OTHER_RANKS = 20.0

_NOTE = "_parablocks_note"  # an attribute of the executive, which VTK keeps as long as that lives


@dataclass
class _FailureNote:
    """What went wrong when an algorithm last ran. ``complaint`` is its first error message."""

    has_failed: bool = False
    complaint: str = ""


def algorithms_above(algorithm: vtkAlgorithm) -> list[vtkAlgorithm]:
    """All that feed ``algorithm``, directly or not, in the order in which VTK runs them."""
    found: dict[int, vtkAlgorithm] = {}

    def visit(consumer: vtkAlgorithm) -> None:
        for port in range(consumer.GetNumberOfInputPorts()):
            for index in range(consumer.GetNumberOfInputConnections(port)):
                producer = host.input_algorithm(consumer, port, index)
                if producer is not None and id(producer) not in found:
                    visit(producer)
                    found[id(producer)] = producer

    visit(algorithm)
    return list(found.values())


def output_of(algorithm: vtkAlgorithm, port: int = 0) -> vtkDataObject:
    """The output or ``None``. Unlike ``GetOutputDataObject``, this runs no pipeline pass."""
    return algorithm.GetOutputInformation(port).Get(vtkDataObject.DATA_OBJECT())


def is_out_of_date(algorithm: vtkAlgorithm) -> bool:
    """Whether ``algorithm``, or anything above it, has changed since it last ran."""
    executive, output = algorithm.GetExecutive(), output_of(algorithm)
    executive.UpdatePipelineMTime()
    return output is None or bool(executive.GetPipelineMTime() > output.GetUpdateTime())


def has_failed(algorithm: vtkAlgorithm) -> bool:
    """Whether ``algorithm`` failed when it last ran, or complained and gave nothing."""
    note = _read_note(algorithm)
    if note.has_failed or _own_error(algorithm):
        return True
    if not note.complaint:
        return False
    output = output_of(algorithm)
    kinds = vtkDataObject.POINT, vtkDataObject.ROW
    return output is None or not any(map(output.GetNumberOfElements, kinds))


def described_failure(algorithm: vtkAlgorithm, group: Group) -> str:
    name = type(algorithm).__name__
    place = f" on rank {group.rank}" if group.size > 1 else ""
    if error := _own_error(algorithm):
        was_alone = not hasattr(algorithm, "collaborators") or algorithm.collaborators() is None
        return f"Its input has failed{place if was_alone else ''}. {error}"
    cause = _read_note(algorithm).complaint
    return f"{name}, which feeds it, has failed{place}. {cause or 'Check its files and settings.'}"


class FailureWatch:
    """Observes ``filter_`` and all above it, until it is closed.

    ``on_failure`` gets the algorithm that has failed, and VTK's reason if there is one.
    """

    def __init__(
        self, filter_: vtkAlgorithm, on_failure: Callable[[vtkAlgorithm, str], None]
    ) -> None:
        self._filter, self._on_failure = filter_, on_failure
        self._observers: list[tuple[vtkObject, int]] = []
        self._deadline: threading.Timer | None = None
        self.above = algorithms_above(filter_)
        for algorithm in (*self.above, filter_):
            self._observe_errors(algorithm.GetExecutive(), self._on_executive_error)
            if not algorithm.GetNumberOfInputPorts() and not algorithm.HasObserver("ErrorEvent"):
                self._observe_errors(algorithm, _on_source_error)

    def close(self) -> None:
        for subject, tag in self._observers:
            subject.RemoveObserver(tag)
        self._observers.clear()
        if self._deadline:
            self._deadline.cancel()

    def end_run_if_ranks_are_stuck(self, culprit: vtkAlgorithm, error: str) -> None:
        """End all ranks unless this watch is closed in time.

        A filter that is not ours, such as Redistribute Data Set, may send messages of its own.
        Ranks that wait inside it cannot be told that this one will not come.
        """
        if self._deadline is None and any(_may_communicate(a, culprit) for a in self.above):
            self._deadline = failures.deadline_for_other_ranks(
                error, SECONDS_FOR_OTHER_RANKS, "a filter in between"
            )

    def _observe_errors(
        self, subject: vtkObject, callback: Callable[[vtkObject, str], None]
    ) -> None:
        def observer(caller: vtkObject, event: str, text: str | bytes) -> None:
            callback(caller, arrays.legible(arrays.text(text)))

        observer.CallDataType = VTK_STRING  # type: ignore[attr-defined]
        self._observers.append((subject, subject.AddObserver("ErrorEvent", observer)))

    def _on_executive_error(self, executive: vtkExecutive, text: str) -> None:
        algorithm = executive.GetAlgorithm()
        reason = "" if "returned failure for request" in text else _without_origin(text)
        if not hasattr(algorithm, "GetLastError"):
            note = _note_on(algorithm)
            note.has_failed, note.complaint = True, note.complaint or reason
        self._on_failure(algorithm, reason)


def _on_source_error(source: vtkAlgorithm, text: str) -> None:
    """Many readers report an error and give an empty output, but tell VTK that all went well."""
    note = _note_on(source)
    note.complaint = note.complaint or _without_origin(text)
    host.show(text, is_error=True)  # VTK shows no error that has an observer


def _note_on(algorithm: vtkAlgorithm) -> _FailureNote:
    """The note on ``algorithm``, which is begun if there is none."""
    executive = algorithm.GetExecutive()

    def forget(caller: vtkAlgorithm, event: str) -> None:
        caller.RemoveObserver(tag)
        delattr(caller.GetExecutive(), _NOTE)

    if not hasattr(executive, _NOTE):
        setattr(executive, _NOTE, _FailureNote())
        tag = algorithm.AddObserver("StartEvent", forget)
    return _read_note(algorithm)


def _read_note(algorithm: vtkAlgorithm) -> _FailureNote:
    return getattr(algorithm.GetExecutive(), _NOTE, _FailureNote())


def _own_error(algorithm: vtkAlgorithm) -> str:
    return str(algorithm.GetLastError()) if hasattr(algorithm, "GetLastError") else ""


def _without_origin(text: str) -> str:
    """VTK's error without its source file and its object's address, as a sentence."""
    words = re.sub(r"^.*?\(0x[0-9a-f]+\)[^:]*: ", "", text, count=1, flags=re.DOTALL)
    if words.startswith("Failure when calling method"):  # which is all that VTK says of Python's
        return "It has raised an exception."
    return " ".join(words.split()).rstrip(".") + "."


def _may_communicate(algorithm: vtkAlgorithm, culprit: vtkAlgorithm) -> bool:
    if hasattr(algorithm, "GetLastError") or algorithm.IsA("vtkPVPostFilter"):
        return False
    if hasattr(algorithm, "GetController"):
        return True
    return algorithm is not culprit and bool(algorithm.GetNumberOfInputPorts())
