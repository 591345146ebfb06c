#!/usr/bin/env bash
# Runs the tests on PyPI's VTK and MPICH, and then on ParaView's VTK and Open MPI.
set -euo pipefail
cd "$(dirname "$0")/.."

.venv-vtk/bin/pytest -m "not paraview" "$@"
if [ -e .venv/.has-test ]; then
    .venv/bin/pytest "$@"
else
    echo "The tests in ParaView are left out, because it is not installed." >&2
fi
