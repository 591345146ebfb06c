"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from parablocks import installation, launch
from support import ROOT
from support.programs import pvbatch, succeed

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    for page in PAGES:
        if code := "\n".join(
            re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        ):
            marks = [pytest.mark.paraview] * ("paraview" in code)
            yield pytest.param(code, id=page.name, marks=marks)


@pytest.mark.parametrize("code", list(examples()))
def test_the_examples_of_a_page_run_on_two_ranks(code, tmp_path):
    (script := tmp_path / "example.py").write_text(code, "utf-8")
    command = pvbatch(script) if "paraview" in code else launch.python([script], 2)
    succeed(command, tmp_path, **installation.mpi_settings())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings], anchor
