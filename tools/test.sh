#!/usr/bin/env bash
# Runs the tests on PyPI's VTK and MPICH, and beside them on ParaView's VTK and Open MPI.
set -euo pipefail
cd "$(dirname "$0")/.."

# run FOLDER ARGUMENTS: warm first, or each rank would compile every kernel for itself.
run() { "$1/bin/parablocks" warm && "$1/bin/pytest" -p no:cacheprovider "${@:2}"; }

if [ ! -e .venv/.has-test ]; then
    echo "The tests in ParaView are left out, because it is not installed." >&2
    run .venv-vtk -m "not paraview" "$@"
    exit
fi
mkdir -p build
run .venv-vtk -m "not paraview" "$@" >build/test-vtk.log 2>&1 &
status=0
run .venv "$@" || status=$?
wait $! || status=$?
echo "On PyPI's VTK:"
cat build/test-vtk.log
exit $status
