"""The ``parablocks`` command. It imports no VTK itself: that may be ParaView's alone."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import shlex
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from parablocks import commands, doctor, installation, launch, matching, plugin_file, stopping
from parablocks.base import launcher, linux
from parablocks.base.errors import ParablocksError
from parablocks.commands.arguments import count
from parablocks.installation import SetupError
from parablocks.startup import loader

Command = Callable[[argparse.Namespace], int]


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with stopping.on_signals():
            return _run(sys.argv[1:] if arguments is None else arguments)
    except (SetupError, ParablocksError) as error:
        print(f"parablocks: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"parablocks: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    if launcher.is_rank():  # the others may not have failed, and would wait for this one
        stopping.end_all_ranks()
    return 1


def _run(arguments: Sequence[str]) -> int:
    if arguments and arguments[0] in commands.summaries():
        return _on_files(arguments)
    parser = _parser()
    options, unknown = parser.parse_known_args(arguments)
    options.unknown = unknown
    if options.unknown and options.command not in (_gui, _insitu):
        parser.error(f"unrecognized arguments: {shlex.join(options.unknown)}")
    return int(options.command(options))


def _on_files(arguments: Sequence[str]) -> int:
    """Run a file command on this Python's VTK, or else on ParaView's."""
    if installation.has_module("vtkmodules"):
        from parablocks.commands.main import main as run

        return run(arguments)
    try:
        installation.paraview_program("pvbatch")
    except SetupError:
        raise SetupError("This command needs VTK: pip install vtk mpi4py mpich.") from None
    parser = argparse.ArgumentParser("parablocks", add_help=False, allow_abbrev=False)
    parser.add_argument("-n", "--ranks", type=count, default=1)
    ranks = parser.parse_known_args(arguments)[0].ranks
    script = str(installation.PACKAGE / "commands" / "main.py")
    return launch.run(launch.pvbatch([script, *arguments], ranks, symmetric=True), display=False)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "parablocks",
        description="Analyses data that is split over MPI ranks, with or without ParaView. The "
        "commands down to 'render' each read a file and write a result.",
        epilog="Begin with 'parablocks info FILE'. 'parablocks COMMAND --help' lists the options "
        "of a command.",
    )
    version = importlib.metadata.version("parablocks")
    parser.add_argument("--version", action="version", version=f"parablocks {version}")
    listed = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in commands.summaries().items():
        listed.add_parser(name, help=summary)

    def add(command: Command) -> argparse.ArgumentParser:
        name, text = command.__name__.lstrip("_"), command.__doc__
        added = listed.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.set_defaults(command=command)
        return added

    def add_ranks(to: argparse.ArgumentParser, default: int | None) -> None:
        text = f"the number of MPI ranks (default: {default or '2, if ParaView has MPI'})"
        to.add_argument("-n", "--ranks", type=count, default=default, help=text)

    demo = add(_demo)
    demo.add_argument(
        "data", nargs="?", type=_file, help="a file or a solver's folder (default: a made-up flow)"
    )
    demo.add_argument(
        "-o",
        "--output",
        default="build/demo",
        help="the folder for the pictures (default: %(default)s)",
    )
    add_ranks(demo, None)

    pvbatch = add(_pvbatch)
    add_ranks(pvbatch, 1)
    text = "run the script on every rank, and not only on rank 0"
    pvbatch.add_argument("--symmetric", action="store_true", help=text)
    text = "join the ranks' images with Parablocks' radix-k compositing, in place of IceT"
    pvbatch.add_argument("--radix-k", action="store_true", help=text)
    radices = (
        "how many ranks swap images in each round of radix-k: one number to aim for, or a list "
        "such as 4,3 whose product is the number of ranks; it implies --radix-k"
    )
    pvbatch.add_argument("-k", type=_radices, help=radices)
    script = "a Python script, and the arguments for it"
    pvbatch.add_argument("script", nargs=argparse.PARSER, metavar="SCRIPT", help=script)

    insitu = add(_insitu)
    add_ranks(insitu, None)
    insitu.add_argument(
        "-o",
        "--output",
        default="build/insitu",
        help="the folder for the results (default: %(default)s)",
    )

    profile = add(_profile)
    text = "a folder that --profile has written, or a profile's file; give two to compare them"
    profile.add_argument("profiles", nargs="+", type=Path, metavar="PROFILE", help=text)
    profile.add_argument("-o", "--output", type=Path, help="also draw pictures, into this folder")

    tune = add(_tune)
    add_ranks(tune, max(os.cpu_count() or 1, 2))
    text = "the width and the height of the images, in pixels (default: %(default)s)"
    tune.add_argument("--size", type=count, default=1024, help=text)

    folder = loader.data_folder() / "plugin"
    text = "the folder for the plugin (default: %(default)s)"
    for writer in (add(_plugin), add(_setup)):
        writer.add_argument(
            "-o", "--output", type=Path, default=folder, metavar="FOLDER", help=text
        )

    for command in (_gui, _env, _doctor, _warm):
        add(command)
    return parser


def _demo(options: argparse.Namespace) -> int:
    """Run the filters on a dataset on several ranks, and save pictures."""
    Path(options.output).mkdir(parents=True, exist_ok=True)
    arguments = [installation.script("demo"), options.output, *filter(None, [options.data])]
    try:
        ranks = _ranks_in_paraview(options)
    except SetupError as error:
        if not (installation.has_module("vtkmodules") and installation.has_module("mpi4py")):
            raise SetupError(f"{error} Or do without it: pip install vtk mpi4py mpich.") from None
        instead = "The demo runs on plain VTK, and draws by ray casting and by Matplotlib."
        print(error, instead, sep="\n", flush=True)
        command = launch.python([*arguments, "--without-paraview"], options.ranks or 2)
        return launch.run(command, display=False)
    return launch.run(launch.pvbatch(arguments, ranks, symmetric=True))


def _insitu(options: argparse.Namespace) -> int:
    """Run a small vortex solver with Catalyst pipelines. Further arguments go to the solver."""
    arguments = [installation.script("vortex"), "--output", options.output, *options.unknown]
    return launch.run(launch.pvbatch(arguments, _ranks_in_paraview(options), symmetric=True))


def _ranks_in_paraview(options: argparse.Namespace) -> int:
    usual = launcher.in_job().ranks
    if usual == 1:  # under a launcher there is no trial, since a rank can join the others only once
        usual = 2 if launch.require_paraview() else 1
    return int(options.ranks or usual)


def _profile(options: argparse.Namespace) -> int:
    """Show where each rank's time went in a run with --profile, or compare two such runs."""
    from parablocks.commands import profiling

    print(profiling.show(options.profiles, options.output))
    return 0


def _pvbatch(options: argparse.Namespace) -> int:
    """Run a script in pvbatch with the plugin loaded. No display is needed."""
    if not Path(options.script[0]).is_file():
        raise SetupError(f"There is no script {options.script[0]}.")
    k = options.k
    if k or options.radix_k:
        from parablocks.comm.schedule import DEFAULT_RADIX, Schedule  # which loads NumPy

        if options.ranks > 1:
            Schedule.complete(options.ranks, k)  # refuses wrong radices before any rank starts
        k = k or DEFAULT_RADIX
    return launch.run(launch.pvbatch(options.script, options.ranks, options.symmetric, k))


def _tune(options: argparse.Namespace) -> int:
    """Find the quickest setting of -k for radix-k compositing, by timing every choice."""
    arguments = [installation.script("tune"), str(options.size)]
    if installation.has_module("mpi4py"):
        return launch.run(launch.python(arguments, options.ranks), display=False)
    return launch.run(launch.pvbatch(arguments, options.ranks, symmetric=True), display=False)


def _plugin(options: argparse.Namespace) -> int:
    """Write a plugin for ParaView's Manage Plugins and LoadPlugin, and print its path."""
    try:
        installation.paraview_program("pvbatch")
    except SetupError as absent:
        print(f"The plugin has not been tried. {absent}")
    else:
        launch.require_paraview()
        try:
            doctor.in_pvbatch("libraries")
        except SetupError as error:  # most filters do without them
            print(f"parablocks: {error}", file=sys.stderr)
    path = plugin_file.write(options.output)
    print("Load this file with Tools > Manage Plugins > Load New, or with LoadPlugin:")
    print(path)
    return 0


def _setup(options: argparse.Namespace) -> int:
    """Install the libraries for a ParaView that brings its own Python, and write the plugin."""
    print(f"The libraries are in {matching.install_libraries()}.")
    return _plugin(options)


def _gui(options: argparse.Namespace) -> int:
    """Start ParaView's GUI with the plugin loaded. Further arguments go to ParaView."""
    program = installation.paraview_program("paraview")
    if linux.IS_LINUX and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise SetupError("The GUI needs a display, and DISPLAY is not set.")
    launch.warm_in_background()
    launch.require_paraview()
    settings = os.environ | installation.plugin_settings()
    os.execve(program, [str(program), *options.unknown], settings)


def _env(options: argparse.Namespace) -> int:
    """Print the settings that load the plugin, for a job script: eval "$(parablocks env)"."""
    for name, value in (installation.plugin_settings() | installation.mpi_settings()).items():
        print(f"export {name}={shlex.quote(value)}")
    return 0


def _doctor(options: argparse.Namespace) -> int:
    """Check the installation, by running it."""
    launch.require_alone()
    return 0 if doctor.examine() else 1


def _warm(options: argparse.Namespace) -> int:
    """Compile the kernels ahead of a job. Run it on the kind of node that the job will use."""
    if installation.has_module("vtkmodules"):
        from parablocks import warm

        status = warm.main()
        if status or not matching.is_in_use():  # or else ParaView's Python needs its own kernels
            return status
    return launch.run(launch.pvbatch([str(installation.PACKAGE / "warm.py")]), display=False)


def _radices(text: str) -> int | list[int]:
    radices = [count(part.strip()) for part in text.strip("[]").split(",")]
    return radices if len(radices) > 1 else radices[0]


def _file(text: str) -> str:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return str(Path(text).absolute())
