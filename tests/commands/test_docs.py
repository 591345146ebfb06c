"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from parablocks import installation, launch
from support import ROOT
from support.programs import pvbatch, succeed

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    for page in PAGES:
        if blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            marks = [pytest.mark.paraview] * any("paraview" in block for block in blocks)
            yield pytest.param(blocks, id=page.name, marks=marks)


@pytest.mark.parametrize("blocks", list(examples()))
def test_the_examples_of_a_page_run_on_two_ranks(blocks, tmp_path):
    """A block that begins with a file's name is that file."""
    for block in blocks:
        named = re.match(r"# (\w+\.py)\n", block)
        with (tmp_path / (named[1] if named else "example.py")).open("a", encoding="utf-8") as file:
            file.write(block)
    code, command = "".join(blocks), launch.python(["example.py"], 2)
    if "paraview" in code:
        command = pvbatch("example.py", symmetric="--symmetric" in code)
    assert "failed" not in succeed(command, tmp_path, **installation.mpi_settings())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings], anchor
