"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import os
import re
import sys
from pathlib import Path

import pytest

from parablocks import installation, launch
from support import PACKAGE_FOLDERS, ROOT
from support.programs import colourful_share, pvbatch, succeed

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL, PYTHON_GUIDE = ROOT / "docs/tutorial.md", ROOT / "docs/guide-python.md"


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def save(blocks, folder):
    """A block that begins with a file's name is that file."""
    for block in blocks:
        named = re.match(r"# (\w+\.py)\n", block)
        with (folder / (named[1] if named else "example.py")).open("a", encoding="utf-8") as file:
            file.write(block)


def examples():
    for page in PAGES:
        if page not in (TUTORIAL, PYTHON_GUIDE) and (blocks := blocks_of(page, "python")):
            marks = [pytest.mark.paraview] * any("paraview" in block for block in blocks)
            marks += [pytest.mark.mpi] * (not marks or any("mpi4py" in block for block in blocks))
            if page.name in ("compositing.md", "merge-trees.md", "morse-smale.md"):  # as others do
                marks.append(pytest.mark.full)
            yield pytest.param(blocks, id=page.name, marks=marks)


@pytest.mark.parametrize("blocks", list(examples()))
def test_the_examples_of_a_page_run_on_two_ranks(blocks, tmp_path):
    save(blocks, tmp_path)
    code, command = "".join(blocks), launch.python(["example.py"], 2)
    if "paraview" in code:
        command = pvbatch("example.py", symmetric="--symmetric" in code)
    assert "failed" not in succeed(command, tmp_path, **installation.mpi_settings())


@pytest.mark.paraview
@pytest.mark.full
def test_the_pipeline_of_the_page_on_in_situ_saves_what_it_says(tmp_path):
    save(blocks_of(ROOT / "docs/in-situ.md", "python")[:2], tmp_path)
    succeed(pvbatch("example.py", symmetric=True), tmp_path)
    assert list(tmp_path.rglob("*.vtpd")) and len(list(tmp_path.glob("maps/*.vti"))) == 2


@pytest.mark.paraview
@pytest.mark.mpi
def test_the_tutorial_ends_with_a_picture_from_the_readers_filter(tmp_path):
    save(blocks_of(TUTORIAL, "python"), tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    steps = ["sh", "-ec", "".join(blocks_of(TUTORIAL, "sh"))]
    succeed(steps, tmp_path, PATH=path, **installation.mpi_settings())
    assert colourful_share(tmp_path / "peaks.png") > 0.002


@pytest.mark.mpi
def test_the_python_guide_prints_what_it_shows_and_ends_with_the_same_table(tmp_path):
    save(blocks_of(PYTHON_GUIDE, "python"), tmp_path)
    printed = succeed([sys.executable, "example.py"], tmp_path)
    assert [text for text in blocks_of(PYTHON_GUIDE, "text") if text not in printed] == []
    assert colourful_share(tmp_path / "clumps.png") > 0.02
    assert colourful_share(tmp_path / "cloud.png") > 0.02

    succeed(launch.python(["parallel.py"], 3), tmp_path, **installation.mpi_settings())
    assert (tmp_path / "parallel.csv").read_bytes() == (tmp_path / "clumps.csv").read_bytes()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def modules_with_examples():
    for package, folder in PACKAGE_FOLDERS:
        for file in sorted((ROOT / folder).rglob("*.py")):
            if ">>> " in file.read_text("utf-8"):
                parts = file.relative_to(ROOT / folder).with_suffix("").parts
                yield ".".join([package, *parts]).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_in_a_modules_docstrings_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestFinder().find(importlib.import_module(name), globs={})
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    outcomes = [runner.run(example) for example in examples]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
