"""Parses a file command, and runs it here or starts ranks that do."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from vtkmodules.vtkCommonCore import vtkLogger

from parablocks import catalog, commands, installation, launch
from parablocks.base import launcher, linux
from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import failures, host
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.comm import InputError
from parablocks.comm.transport import library
from parablocks.commands import info, job, rendering
from parablocks.commands.arguments import count
from parablocks.commands.budget import BudgetedJob, StreamedJob, add_budget_options
from parablocks.commands.filter_job import MAP_ENDING, MAPPED, FilterJob
from parablocks.commands.options import add_options
from parablocks.io import BlockFileWriter, BlockVolumeReader
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.operations.parameters import Port

_STEP_HELP = "the time step to read, counted from 0; -1 is the last (default: {})"


def main(arguments: Sequence[str]) -> int:
    """Run the command that ``arguments`` begin with, and return its exit status."""
    name, *rest = arguments
    options = parser_for(name).parse_intermixed_args(rest)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)  # it would repeat VTK's complaints
    comm = None if name == "info" else _world(options)
    try:
        if name == "info":
            info.describe(options)
            return 0
        work = job_for(name, options, comm)
        if isinstance(work, BudgetedJob) and options.dry_run:
            work.dry_run()
            return 0
        if comm is None and options.ranks > 1:
            work.check_names()
            return _start_ranks(arguments, options)
        work.run()
        return 0
    except installation.SetupError:  # of the launcher, before any rank has started
        raise
    except Exception as error:
        return failures.end_command(error, comm)


def job_for(name: str, options: argparse.Namespace, comm: Communicator | None) -> job.Job:
    if name == "render":
        return rendering.RenderJob(options, comm)
    cls = filter_commands()[name]
    if hasattr(cls, "needs") and options.memory is not None:
        return StreamedJob(cls, options, comm)
    for option in ("explain", "dry_run", "scratch"):
        if getattr(options, option, None):
            raise InputError(f"--{option.replace('_', '-')} applies only with --memory.")
    return FilterJob(cls, options, comm)


def filter_commands() -> dict[str, type[Filter]]:
    filters = (cls for cls in catalog.filter_classes().values() if cls is not BlockFileWriter)
    return {commands.command_for(cls.__name__): cls for cls in filters if cls.declared(Port)}


def parser_for(name: str) -> argparse.ArgumentParser:
    cls = filter_commands().get(name)
    others = {"info": commands.INFO, "render": commands.RENDER}
    parser = argparse.ArgumentParser(
        f"parablocks {name}",
        usage=f"%(prog)s FILE... {'' if name == 'info' else '-o OUT [-n RANKS] '}[options]",
        description=" ".join(catalog.paragraphs(cls)) if cls else others[name],
        allow_abbrev=False,
    )
    # Before Python 3.14, argparse takes -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
    text = "a file or a solver's folder; or a time series, as several names or a quoted pattern"
    parser.add_argument("files", nargs="+", metavar="FILE", help=text)
    text = vars(NativeReader)["MeshRegions"].help
    parser.add_argument("--mesh-regions", nargs="+", metavar="NAME", help=text)
    if cls:
        picture = f", or {MAP_ENDING} for a picture from above" if cls in MAPPED else ""
        kinds = (
            "the file for the result, whose ending chooses the format: .pblk for any result, one "
            "of VTK's XML endings such as .pvtu and .vtm, .csv for a table"
        )
        _add_job_options(parser, kinds + picture, _step_help(cls))
        _add_filter_options(parser, cls)
    elif name == "render":
        _add_job_options(parser, "the picture: a .png or .jpg file", _STEP_HELP.format("the first"))
        add_budget_options(parser, "half of the free memory")
        rendering.add_options(parser)
    else:
        parser.add_argument("--verify", action="store_true", help="check a block file's checksums")
    add_options(parser.add_argument_group("reading a volume"), BlockVolumeReader)
    return parser


def _step_help(cls: type[Filter]) -> str:
    if not hasattr(cls, "time_input"):
        return _STEP_HELP.format("the first")
    if cls.TAKES_STEADY_FLOW:
        return _STEP_HELP.format("all steps")
    return argparse.SUPPRESS  # the command goes through all steps, and refuses the option


def _add_job_options(parser: argparse.ArgumentParser, output: str, step: str) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="OUT", help=output)
    add("-n", "--ranks", type=count, default=1, help="the number of MPI ranks (default: 1)")
    add("--step", type=int, help=step)
    text = "show a progress bar (default: only on a terminal)"
    add("--progress", action=argparse.BooleanOptionalAction, help=text)
    text = "save each rank's timers in this folder, with a trace for Perfetto and two pictures"
    add("--profile", type=Path, metavar="FOLDER", help=text)
    add("--in-job", action="store_true", help=argparse.SUPPRESS)


def _add_filter_options(parser: argparse.ArgumentParser, cls: type[Filter]) -> None:
    add = parser.add_argument
    if len(cls.OUTPUTS) > 1:
        names = list(map(commands.dashed, cls.OUTPUTS))
        text = (
            f"which outputs to write, of {', '.join(names)} (default: all). OUT gets the first "
            "that its ending suits, and the others go into files beside it"
        )
        add("--outputs", nargs="+", choices=names, metavar="NAME", help=text)
    add("--arrays", nargs="+", metavar="ARRAY", help="read only these arrays of a volume")
    if hasattr(cls, "needs"):
        add_budget_options(parser, "the whole volume is held in memory")
    text = "Each option sets a property of the filter: --some-name sets the one called SomeName."
    add_options(parser.add_argument_group("the filter", text), cls)


def _world(options: argparse.Namespace) -> Communicator | None:
    """All ranks, if this process was started as one of them."""
    if linux.program_name() == "pvbatch":
        return host.communicator()
    if not (options.in_job or launcher.is_rank()):
        return None
    _require_mpi()
    os.environ.update(installation.mpi_settings())  # another launcher has not set them
    world = library().COMM_WORLD
    if options.in_job and world.size < options.ranks:
        raise installation.SetupError(
            f"{options.ranks} ranks were started, but mpi4py sees {world.size}. Use its own "
            "launcher, and name that in PARABLOCKS_MPIEXEC."
        )
    launcher.require_joined(world.size, "mpi4py")
    return world


def _start_ranks(arguments: Sequence[str], options: argparse.Namespace) -> int:
    _require_mpi()
    name, *rest = arguments
    if options.progress is None and sys.stderr.isatty():  # the ranks' output is no terminal
        rest.insert(0, "--progress")
    os.environ.setdefault("OMPI_MCA_orte_execute_quiet", "1")  # no essay after our own message
    script = str(installation.PACKAGE / "startup" / "run_command.py")
    command = launch.python([script, name, "--in-job", *rest], options.ranks)
    return launch.run(command, display=False)


def _require_mpi() -> None:
    if not installation.has_module("mpi4py"):
        raise installation.SetupError("Several ranks need mpi4py: pip install mpi4py mpich.")
