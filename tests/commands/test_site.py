"""The site that ``make docs`` builds: its navigation, its gallery, and its links."""

import importlib
import re
import sys

import pytest

import parablocks
from support import ROOT
from support.programs import outcome, succeed

pytest.importorskip("sphinx")

SITE = ROOT / "docs/site"
COUNTING = "echo ran >>../runs\ntouch a.png\n"


@pytest.fixture
def gallery(monkeypatch):
    monkeypatch.syspath_prepend(SITE)
    return importlib.import_module("gallery")


def section(commands, sentence="A sentence."):
    return f"### An example\n\n{sentence}\n\n<!-- pictures: a.png -->\n\n```sh\n{commands}```\n"


def test_every_page_is_in_the_navigation_once():
    listed = re.findall(r"^[\w/-]+$", (SITE / "navigation.md").read_text("utf-8"), re.MULTILINE)
    pages = [f"docs/{page.stem}" for page in ROOT.glob("docs/*.md")]
    assert sorted(listed) == sorted([*pages, "docs/api/index", "CHANGELOG", "CONTRIBUTING"])


def test_every_name_of_the_package_is_in_the_api_reference():
    page = (ROOT / "docs/api/functions.rst").read_text("utf-8")
    assert sorted(re.findall(r"^\.\. auto\w+:: (\w+)", page, re.MULTILINE)) == parablocks.__all__


def test_an_example_runs_again_only_after_its_commands_or_the_code_have_changed(gallery, tmp_path):
    def runs_after(text):
        gallery.run(gallery.Example(text), tmp_path / "example", [code])
        return (tmp_path / "runs").read_text().count("ran")

    (code := tmp_path / "code.py").write_text("old")
    assert runs_after(section(COUNTING)) == 1
    assert runs_after(section(COUNTING, "Another sentence.")) == 1
    code.write_text("new")
    assert runs_after(section(COUNTING)) == 2
    assert runs_after(section(f"{COUNTING}true\n")) == 3


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("touch a.png\necho why >&2\nfalse\ntrue\n", "status 1:\nwhy"),
        ("touch a.png\necho 'ERR| no such array'\n", "error in ParaView"),
        ("touch b.png\n", "did not make a.png"),
    ],
)
def test_an_example_that_fails_is_an_error_every_time(gallery, tmp_path, commands, message):
    for _ in range(2):
        with pytest.raises(gallery.ExampleError, match=message):
            gallery.run(gallery.Example(section(commands)), tmp_path / "example", [])


def test_an_example_on_real_files_waits_for_the_data(gallery, monkeypatch):
    example = gallery.Example(section('cp "$PARABLOCKS_DATA/a.png" .\n'))
    monkeypatch.setenv("PARABLOCKS_DATA", "data")
    assert example.can_run()
    monkeypatch.delenv("PARABLOCKS_DATA")
    assert not example.can_run()


def building(source, site, *options):
    """The command of ``make docs``, for other folders."""
    strictly = "--fail-on-warning", "--conf-dir", SITE
    return [sys.executable, "-m", "sphinx", *strictly, *options, source, site]


@pytest.mark.full
def test_the_site_builds_without_a_warning_and_loads_nothing_from_the_network(tmp_path):
    succeed(building(ROOT, tmp_path, "--define", "run_examples=0"), tmp_path)  # they take minutes
    assert "make demo" in re.sub("<.*?>", "", (tmp_path / "index.html").read_text("utf-8"))
    assert "lower_threshold" in (tmp_path / "docs/api/functions.html").read_text("utf-8")
    remote = re.compile(r"""(src=|<link [^>]*href=|url\(|@import )["']?(https?:)?//""")
    files = [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")]
    assert [file for file in files if remote.search(file.read_text("utf-8"))] == []


@pytest.mark.full
def test_a_link_to_no_page_or_to_no_heading_fails_the_build(tmp_path):
    (tmp_path / "README.md").write_text("# Home\n\n[a](lost.md) [b](CHANGELOG.md#nowhere)\n")
    (tmp_path / "CHANGELOG.md").write_text("# Changelog\n")
    status, said = outcome(building(tmp_path, tmp_path / "site"), tmp_path)
    assert status != 0 and "lost" in said and "nowhere" in said


@pytest.mark.full
def test_a_failing_example_is_named_in_the_errors_of_the_build(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("# Home\n")
    (tmp_path / "docs/gallery.md").write_text(f"# Gallery\n\n## All\n\n{section('exit 3;')}")
    status, said = outcome(building(tmp_path, tmp_path / "site"), tmp_path)
    assert status != 0 and re.search("ERROR: The example 'An example'.* status 3", said)
