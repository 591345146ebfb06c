"""Analysis while a simulation runs.

A Python simulation publishes its arrays, or a Mesh Blueprint, through ``Catalyst``. A Catalyst
script, under any simulation, gives its work to a ``Scheduler``.
"""

from parablocks.bridge.pipeline.failures import AnalysisError, SimulationStopped, stop
from parablocks.insitu.catalyst import Catalyst
from parablocks.insitu.pieces import GridPiece, MeshPiece
from parablocks.insitu.published import lent
from parablocks.insitu.scheduler import Scheduler
from parablocks.insitu.sources import Step, checkpoint
from parablocks.insitu.triggers import Above, Drift, FieldValue, Jump

__all__ = [
    "Above",
    "AnalysisError",
    "Catalyst",
    "Drift",
    "FieldValue",
    "GridPiece",
    "Jump",
    "MeshPiece",
    "Scheduler",
    "SimulationStopped",
    "Step",
    "checkpoint",
    "lent",
    "stop",
]
