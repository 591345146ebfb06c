#!/usr/bin/env bash
# Runs the linters and the tests, in two lanes side by side: one on PyPI's VTK and MPICH, and one
# on ParaView's VTK and Open MPI. docs/development.md says what each scope holds.
#
#   test.sh quick|full [pytest's options]
#   test.sh paraview [pytest's options]     only the tests marked for ParaView, but all of those
set -euo pipefail
cd "$(dirname "$0")/.."

scope=$1
shift
if [ "$scope" = quick ]; then
    export PARABLOCKS_RANKS=${PARABLOCKS_RANKS:-1,3} PARABLOCKS_EXAMPLES=${PARABLOCKS_EXAMPLES:-15}
    wanted="not full"
else
    wanted="(full or not full)"
fi

# The tests start hundreds of processes on few cores, so each must start quickly and wait quietly.
unset PYTHONDONTWRITEBYTECODE
export OPENBLAS_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1

run() { "$1/bin/pytest" -p no:cacheprovider "${@:2}"; }

# PyVista changes the classes that VTK makes, so the tests that import it get a process of their own.
on_pypi_vtk() {
    local status=0
    run .venv-vtk -m "$wanted and not paraview" --ignore=tests/api "$@" || status=$?
    run .venv-vtk -m "$wanted and not paraview" tests/api "$@" || status=$?
    return $status
}

on_paraview() {
    if [ ! -e .venv/.has-test ]; then
        echo "The tests in ParaView are left out, because it is not installed." >&2
    elif [ "$scope" = quick ]; then
        PARABLOCKS_RANKS=3 run .venv -m "$wanted and (paraview or both_builds)" "$@"
    else
        local status=0
        run .venv -m "paraview or both_builds" "$@" || status=$?
        PARABLOCKS_EXAMPLES=12 PARABLOCKS_RANKS=3 PARABLOCKS_DATA= run .venv \
            -m "not (paraview or both_builds)" --ignore=tests/{analysis,commands,faults,fuzzing,render} "$@" || status=$?
        return $status
    fi
}

# side_by_side FIRST SECOND [arguments]: the second's output is shown once both have ended.
side_by_side() {
    local status=0
    "$2" "${@:3}" >"build/$2.log" 2>&1 &
    "$1" "${@:3}" || status=$?
    wait $! || status=$?
    cat "build/$2.log"
    return $status
}

# Both environments share the kernels. Each lane compiles some, and finds the others compiled.
lint() { .venv-vtk/bin/python -c 'from parablocks import warm; warm.warm_tracing()' && tools/lint.sh; }
warm() { .venv-vtk/bin/parablocks warm; }

if [ "$scope" = paraview ]; then
    .venv/bin/parablocks warm
    # Python would hide these warnings, and a test fails if a program that it runs prints one.
    # pynrrd, which only writes some of the tests' files, has a warning of its own.
    PYTHONWARNINGS=default::DeprecationWarning \
        run .venv -W error::DeprecationWarning -W ignore::DeprecationWarning:nrrd.writer \
        -m "paraview or both_builds" "$@"
    exit
fi
mkdir -p build
side_by_side lint warm
side_by_side on_pypi_vtk on_paraview "$@"
