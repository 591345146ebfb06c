"""The wheel, the sdist and a git URL, each installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from parablocks.worklets.kernel_cache import cache_folder
from support import PACKAGE_FOLDERS, ROOT
from support.programs import assert_demo_pictures, bare, colourful_share, outcome, succeed

pytestmark = pytest.mark.paraview


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the files as they stand, committed or not."""
    folder = tmp_path_factory.mktemp("source") / "parablocks"
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=unwanted)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", folder]
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def sources(repository, tmp_path_factory):
    """What pip can install. As in a release, the wheel is built from the sdist."""
    folder = tmp_path_factory.mktemp("dist")
    assert "Warning" not in succeed([sys.executable, "-m", "build", "-o", folder, repository], "/")
    [wheel], [sdist] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{repository.as_uri()}"}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """It does not see the system's packages, so it gets a NumPy that is not ParaView's."""
    folder = tmp_path_factory.mktemp("with space") / "env"
    succeed([sys.executable, "-m", "venv", folder])
    return folder


def install(source, environment):
    """Replace the Parablocks in ``environment``, keep its libraries, and return its folder."""
    pip = [environment / "bin/python", "-m", "pip", "--quiet"]
    succeed([*pip, "uninstall", "--yes", "parablocks"])
    succeed([*pip, "install", source])
    [package] = environment.glob("lib/*/site-packages/parablocks")
    return package


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def modules_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.py")}


@pytest.mark.parametrize(
    ("source", "has_kernels"), [("wheel", True), ("sdist", True), ("git", True), ("wheel", False)]
)
@pytest.mark.full
def test_an_installation_runs_the_demo_and_is_never_written_to(
    sources, environment, tmp_path, source, has_kernels
):
    package = install(sources[source], environment)
    assert (package / "plugin/plugin.xml").read_text() == (ROOT / "plugin.xml").read_text()
    for name, folder in PACKAGE_FOLDERS:
        installed = package.joinpath(*name.split(".")[1:])
        assert modules_in(installed).items() >= modules_in(ROOT / folder).items()

    before = files_of(package)
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    try:
        # Root may write anywhere, so the files are compared too. No home can be made in a file.
        homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
        homeless["XDG_CONFIG_HOME"] = tmp_path  # ParaView 6 warns if it cannot save its settings
        if has_kernels:
            homeless["NUMBA_CACHE_DIR"] = cache_folder().parent
        output = succeed([environment / "bin/parablocks", "demo"], tmp_path, **homeless)
    finally:
        subprocess.run(["chmod", "-R", "u+w", package], check=True)
    assert files_of(package) == before
    assert "plain VTK" not in output
    assert colourful_share(tmp_path / "build/demo/both.png") > 0.02
    assert_demo_pictures(tmp_path / "build/demo")


@pytest.mark.full
def test_the_sdist_holds_every_file_of_the_project(sources, repository):
    with tarfile.open(sources["sdist"]) as sdist:
        held = {name.partition("/")[2] for name in sdist.getnames()}
    assert set(succeed(["git", "ls-files"], repository).splitlines()) - held == set()


USE_OF_THE_PLUGIN = """
import sys
from paraview.simple import *

LoadPlugin(sys.argv[1], ns=globals())
kept = BlockThreshold(Wavelet(), Scalars=["POINTS", "RTData"], LowerThreshold=0)
kept.UpdatePipeline()
print(kept.GetDataInformation().GetNumberOfCells(), sys.modules["parablocks"].__file__)
"""


@pytest.mark.full
def test_the_remedy_for_missing_libraries_gives_a_plugin_that_works(repository, tmp_path):
    environment, data = tmp_path / "Zoë's env", {"XDG_DATA_HOME": tmp_path / "Zoë's data"}
    succeed([sys.executable, "-m", "venv", environment])
    succeed(
        [environment / "bin/python", "-m", "pip", "--quiet", "install", "--no-deps", repository]
    )
    [package] = environment.glob("lib/*/site-packages/parablocks")

    status, output = outcome(
        [environment / "bin/python", "-m", "parablocks", "plugin"], "/", **data
    )
    assert status == 1 and "No module named 'numba'" in output and len(output.splitlines()) == 3
    plugin = succeed(["sh", "-c", output.splitlines()[-1]], "/", **data).splitlines()[-1]

    (tmp_path / "use.py").write_text(USE_OF_THE_PLUGIN)
    expected = f"{20**3} {package / '__init__.py'}\n"
    assert succeed([*bare("pvbatch", 2), "use.py", plugin], tmp_path) == expected
    own = package / "plugin/plugin.xml"
    assert succeed([*bare("pvpython"), "use.py", own], tmp_path, **data) == expected
