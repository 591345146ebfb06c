#!/usr/bin/env bash
# Runs the tests on conda-forge's ParaView 6, which has no MPI: all that one rank can run.
set -euo pipefail
cd "$(dirname "$0")/.."

version=6.0.1 paraview=$PWD/build/paraview6 folder=build/paraview6-venv
from_conda() { micromamba "$1" -y -q -p "$paraview" -c conda-forge "${@:2}"; }

if [ ! -e "$paraview/bin/pvbatch" ]; then
    command -v micromamba >/dev/null || { echo "ParaView 6 comes through micromamba; install that first." >&2; exit 1; }
    echo "setup: installing ParaView $version from conda-forge into $paraview" >&2
    # VTK 9.5 fails on NumPy 2.4, and PyPI's h5py on an HDF5 that is not its own.
    beside=("numpy<2.4" h5py netcdf4)
    if ! from_conda create "paraview=$version" "${beside[@]}"; then
        # A mirror may lack cgns, which only ParaView's CGNS writer needs.
        from_conda create "${beside[@]}" python=3.13 vtk-base=9.5.2 matplotlib-base libgl libegl \
            libglvnd libprotobuf=6.31.1 libcurl libzip libharu
        from_conda install "$(micromamba search -c conda-forge "paraview=$version" | awk '$1 == "URL" {print $2}')"
    fi
fi
if [ "$(cat "$folder/.recipe" 2>/dev/null)" != "$(cksum <pyproject.toml)" ]; then
    "$paraview/bin/python" -m venv --clear --system-site-packages "$folder"
    numpy=$("$paraview/bin/python" -s -c 'import numpy; print(numpy.__version__)')
    "$folder/bin/python" -m pip install --quiet --editable '.[test]' "numpy==$numpy"
    cksum <pyproject.toml >"$folder/.recipe"
fi

export PARABLOCKS_PARAVIEW=$paraview
"$folder/bin/parablocks" warm
[ $# -gt 0 ] || set -- tests/{in_paraview,filters,io,insitu} tests/commands/test_docs.py
if ldd -r "$paraview/bin/paraview" 2>&1 | grep "undefined symbol.*Qt_6" >/dev/null; then
    echo "The GUI's tests are left out: this ParaView needs a newer Qt than its VTK allows." >&2
    set -- "$@" --deselect tests/in_paraview/test_gui.py --deselect tests/in_paraview/test_plugin.py::test_the_gui
fi
exec "$folder/bin/pytest" -p no:cacheprovider "$@"
