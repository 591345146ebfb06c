"""What keeps the code in shape: its layers, and the files that are made from it."""

import ast
import graphlib
import importlib
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

import parablocks
from parablocks import catalog
from parablocks.functions_source import functions_source
from parablocks.operations.parameters import Declaration
from parablocks.plugin_xml import plugin_xml
from parablocks.reference import reference
from support import ROOT

LAYERS = [
    "base",
    "perf",
    "worklets",
    "comm",
    "datamodel",
    "analysis",
    "operations",
    "bridge",
    "bridge/pipeline",
    "io",
    "analysis/performance",
    "filters",
    "filters/parallel",
    "render",
    "insitu",
    "parablocks",
    "pvpython_scripts",
]
PACKAGES = {f"parablocks.{name.replace('/', '.')}": name for name in LAYERS[:-2]}
PACKAGES |= {"parablocks.scripts": "pvpython_scripts"}


def imports():
    """(file, its layer, a module that it imports) for all of the source."""
    for layer in LAYERS:
        for file in (ROOT / layer).rglob("*.py"):
            own = max((n for n in LAYERS if file.is_relative_to(ROOT / n)), key=len)
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for name in node.names:
                        yield str(file.relative_to(ROOT)), own, f"{start}{name.name}."


def test_a_folder_imports_only_from_those_before_it():
    for file, own, module in imports():
        if module.startswith("parablocks."):
            package = max((p for p in PACKAGES if module.startswith(f"{p}.")), key=len, default="")
            used = PACKAGES.get(package, "parablocks")
            assert LAYERS.index(used) <= LAYERS.index(own), f"{file} imports {module}"


def source_files():
    return sorted({file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")})


def module_of(file):
    parts = file.relative_to(ROOT).with_suffix("").parts
    top = {"parablocks": "", "pvpython_scripts": ".scripts"}.get(parts[0], f".{parts[0]}")
    return ".".join([f"parablocks{top}", *parts[1:]]).removesuffix(".__init__")


def test_no_modules_import_each_other_in_a_circle():
    needs = {module_of(file): set() for file in source_files()}
    for file, _, name in imports():
        module = name.removesuffix(".")
        module = module if module in needs else module.rpartition(".")[0]
        if module in needs and module != module_of(ROOT / file):
            needs[module_of(ROOT / file)].add(module)
    order = list(graphlib.TopologicalSorter(needs).static_order())  # a circle is a CycleError
    assert order.index("parablocks.comm.group") < order.index("parablocks.filters.threshold")


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_text("utf-8")) for file in source_files())
    nodes = (node for tree in trees for node in ast.walk(tree))
    counts = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert counts["Dataset"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


def test_calls_that_only_linux_has_are_in_one_module():
    calls = re.compile(r"/proc\b|/sys/|madvise|fadvise|sched_[gs]etaffinity|mallopt|\.so\.\d")
    users = [file for file in source_files() if calls.search(file.read_text("utf-8"))]
    assert users == [ROOT / "base/linux.py"]


@pytest.mark.parametrize(
    ("library", "allowed"),
    [
        (
            "vtkmodules",
            (
                "bridge/",
                "filters/",
                "io/vtk/",
                "render/hook.py",
                "render/casting/presets.py",
                "insitu/",
                "parablocks/api/vtk_",
                "parablocks/commands/",
                "parablocks/startup/",
                "parablocks/warm.py",
                "pvpython_scripts/",
            ),
        ),
        ("mpi4py", ("base/types.py", "comm/transport.py", "pvpython_scripts/")),
        (
            "paraview",
            (
                "bridge/pipeline/following.py",
                "bridge/pipeline/host.py",
                "bridge/pipeline/parablocks_every_step.py",
                "render/hook.py",
                "render/views.py",
                "insitu/",
                "parablocks/client/",
                "parablocks/startup/",
                "pvpython_scripts/",
            ),
        ),
    ],
)
def test_a_library_is_imported_only_where_it_belongs(library, allowed):
    users = {file for file, _, module in imports() if module.startswith(f"{library}.")}
    assert users
    assert {file for file in users if not file.startswith(allowed)} == set()


@pytest.mark.parametrize(
    ("file", "make"),
    [
        ("plugin.xml", plugin_xml),
        ("docs/reference.md", reference),
        ("parablocks/functions.py", functions_source),
    ],
)
def test_a_generated_file_is_up_to_date(file, make):
    assert (ROOT / file).read_text("utf-8") == make(), "Run 'make generated'."


def test_the_package_the_citation_and_the_changelog_name_one_version():
    def first(pattern, file):
        return re.search(pattern, (ROOT / file).read_text("utf-8"), re.MULTILINE)[1]

    version = first(r'^version = "(.*)"', "pyproject.toml")
    assert parablocks.__version__ == version
    assert first(r"^version: (.*)", "CITATION.cff") == version
    assert first(r"^## (\d\S*)", "CHANGELOG.md") == version


def test_every_command_in_plugin_xml_is_a_method_and_every_property_has_help():
    for proxy in ElementTree.fromstring(plugin_xml()).findall("*[@name!='misc']/SourceProxy"):
        cls = catalog.filter_classes()[proxy.get("class")]
        assert all(hasattr(cls, element.get("command")) for element in proxy.findall("*[@command]"))
        assert all(declaration.help.endswith(".") for declaration in cls.declared(Declaration))


@pytest.mark.parametrize("name", sorted(PACKAGES.keys() - {"parablocks.scripts"}))
def test_every_public_name_exists(name):
    package = importlib.import_module(name)
    assert [
        public for public in getattr(package, "__all__", ()) if not hasattr(package, public)
    ] == []
