"""A Sphinx extension that runs the examples of ``docs/gallery.md``, and adds what they make.

An example is a section of that page with a third-level heading and a block of shell commands. A
comment in it names the pictures that the commands make:

    <!-- pictures: lines.png -->

A notebook among them stands for the pictures in its outputs. Each example runs in a folder of its
own, and again only after its commands, its sources or the code of Parablocks have changed.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util import logging

from parablocks import installation

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "build/gallery"
PROGRAMS = ROOT / ".venv/bin/parablocks", ROOT / ".venv-vtk/bin/jupyter"

_SOURCE_FOLDERS = "pvpython_scripts", "notebooks"

logger = logging.getLogger(__name__)


class ExampleError(Exception):
    """An example has failed. The message has all that its commands printed."""


@dataclass(frozen=True)
class Example:
    """A ``section`` of the page, from its heading on."""

    section: str

    @property
    def title(self) -> str:
        return self.section.partition("\n")[0].removeprefix("### ")

    @property
    def anchor(self) -> str:
        return re.sub(r"[^\w -]", "", self.title.lower()).replace(" ", "-")

    @property
    def commands(self) -> str:
        return "".join(re.findall(r"```sh\n(.*?)```", self.section, re.DOTALL))

    @property
    def pictures(self) -> list[str]:
        return " ".join(re.findall(r"<!-- pictures: (.*) -->", self.section)).split()

    @property
    def sources(self) -> list[Path]:
        """The scripts and the notebooks that the section names."""
        pattern = rf"(?:{'|'.join(_SOURCE_FOLDERS)})/\w+\.\w+"
        return [ROOT / name for name in dict.fromkeys(re.findall(pattern, self.section))]

    def can_run(self) -> bool:
        """Whether the real data and ParaView are there, if it needs them."""
        if "PARABLOCKS_DATA" in self.commands and not os.environ.get("PARABLOCKS_DATA"):
            return False
        try:
            installation.paraview_program("pvbatch")
        except installation.SetupError:
            return not re.search(r"parablocks (pvbatch|insitu)", self.commands)
        return True


def run(example: Example, folder: Path, shared_code: Sequence[Path]) -> None:
    """Run the commands in ``folder``, unless that holds their results already.

    Results are out of date once the example has changed, or any file of the ``shared_code``.
    """
    digest = hashlib.sha256(repr((example.commands, example.pictures)).encode())
    for file in (*example.sources, *shared_code):
        digest.update(file.read_bytes())
    receipt, fingerprint = folder / "fingerprint", digest.hexdigest()
    if receipt.exists() and receipt.read_text("utf-8") == fingerprint:
        return
    logger.info("running the example '%s'", example.title)
    shutil.rmtree(folder, ignore_errors=True)
    (programs := folder / "bin").mkdir(parents=True)
    for program in PROGRAMS:  # not their whole folders, since each environment has its own MPI
        (programs / program.name).symlink_to(program)
    for name in _SOURCE_FOLDERS:
        (folder / name).symlink_to(ROOT / name)

    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    if data := os.environ.get("PARABLOCKS_DATA"):
        environment["PARABLOCKS_DATA"] = str(Path(data).absolute())
    outcome = subprocess.run(
        ["sh", "-ec", example.commands],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    failure = f"The example '{example.title}', in {folder},"
    if outcome.returncode != 0:
        raise ExampleError(f"{failure} ended with status {outcome.returncode}:\n{outcome.stdout}")
    if "ERR|" in outcome.stdout:  # ParaView reports its own errors so, and goes on
        raise ExampleError(f"{failure} met an error in ParaView:\n{outcome.stdout}")
    if missing := [name for name in example.pictures if not (folder / name).exists()]:
        raise ExampleError(f"{failure} did not make {', '.join(missing)}:\n{outcome.stdout}")
    receipt.write_text(fingerprint, "utf-8")


def _shared_code(examples: Sequence[Example]) -> list[Path]:
    """All of the package, but for the scripts that are the examples' own sources."""
    packages = (file.parent for file in ROOT.glob("*/__init__.py"))
    code = {file for package in packages for file in package.rglob("*.py")}
    return sorted(code - {file for example in examples for file in example.sources})


def _pictures(example: Example, folder: Path) -> Iterator[Path]:
    for file in (folder / name for name in example.pictures):
        if file.suffix != ".ipynb":
            yield file
            continue
        cells = nbformat.read(file, as_version=4).cells
        shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
        for number, text in enumerate(data["image/png"] for data in shown if "image/png" in data):
            picture = folder / f"{file.stem}_{number}.png"
            picture.write_bytes(base64.b64decode(text))
            yield picture


def _folded_listing(source: Path) -> str:
    """A script or a notebook as Markdown, folded up under its name."""
    parts = [f"```python\n{source.read_text('utf-8')}```"]
    if source.suffix == ".ipynb":
        parts = [
            f"```python\n{cell.source}\n```"
            if cell.cell_type == "code"
            else re.sub(r"^#+ (.*)", r"**\1**", cell.source, flags=re.MULTILINE)
            for cell in nbformat.read(source, as_version=4).cells
        ]
    summary = f"<summary>Source: <code>{source.relative_to(ROOT)}</code></summary>"
    return "\n\n".join([f"<details>{summary}", *parts, "</details>\n\n"])


def _image(example: Example, picture: Path) -> str:
    return f"![{example.title}](/{picture.relative_to(ROOT)})"


def _in_a_grid(paragraphs: list[str], style: str) -> str:
    return "\n\n".join([f'<div class="{style}">', *paragraphs, "</div>\n\n"])


def illustrate(app: Sphinx, page: str, source: list[str]) -> None:
    """Give each example its pictures and its sources, and the page a thumbnail of each."""
    if page != "docs/gallery" or not app.config.run_examples:
        return
    introduction, *sections = re.split(r"^(?=###? )", source[0], flags=re.MULTILINE)
    examples = [Example(section) for section in sections]
    shared_code, thumbnails, parts = _shared_code(examples), [], []
    for section, example in zip(sections, examples, strict=True):
        if not example.commands:  # the heading of a group
            parts.append(section)
        elif example.can_run():
            folder = RESULTS / example.anchor
            try:
                run(example, folder, shared_code)
            except ExampleError as error:  # the build fails at its end, and so names all failures
                logger.error("%s", error, location=page)
                continue
            images = [_image(example, picture) for picture in _pictures(example, folder)]
            thumbnails.append(f"[{images[0]} {example.title}](#{example.anchor})")
            parts.append(re.sub("<!-- pictures: .* -->", _in_a_grid(images, "pictures"), section))
            parts += ["\n", *map(_folded_listing, example.sources)]
    source[0] = "".join([introduction, _in_a_grid(thumbnails, "thumbnails"), *parts])


def setup(app: Sphinx) -> None:
    app.add_config_value("run_examples", True, "env")
    app.connect("source-read", illustrate)
