#!/usr/bin/env bash
# Runs the tests that need ParaView's programs, and beside them the others: in full on PyPI's VTK
# and MPICH, and with fewer cases and no real files on ParaView's VTK and Open MPI.
set -euo pipefail
cd "$(dirname "$0")/.."

run() { "$1/bin/pytest" -p no:cacheprovider "${@:2}"; }

# Warm first, or each rank would compile every kernel for itself.
.venv-vtk/bin/parablocks warm
if [ ! -e .venv/.has-test ]; then
    echo "The tests in ParaView are left out, because it is not installed." >&2
    run .venv-vtk -m "not paraview" "$@"
    exit
fi
.venv/bin/parablocks warm

export OMPI_MCA_mpi_yield_when_idle=1 # the two runs share the cores
mkdir -p build
{
    status=0
    run .venv-vtk -m "not paraview" "$@" || status=$?
    PARABLOCKS_EXAMPLES=12 PARABLOCKS_RANKS=3 PARABLOCKS_DATA= \
        run .venv -m "not paraview" --ignore=tests/{analysis,commands,render} "$@" || status=$?
    exit $status
} >build/test.log 2>&1 &
status=0
run .venv -m paraview "$@" || status=$?
wait $! || status=$?
cat build/test.log
exit $status
