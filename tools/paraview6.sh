#!/usr/bin/env bash
# Runs all of ParaView's tests on Debian sid, which has ParaView 6 and a recent Open MPI.
# The first run installs about 4 GB into a chroot; tools/in_debian.sh says where, and how.
#
#   paraview6.sh [pytest's options]
set -euo pipefail

# With CI set, a missing ParaView is a failure, and not a reason to skip its tests.
exec "$(dirname "$0")/in_debian.sh" sid \
    env CI=1 sh -c 'tools/setup.sh check && tools/test.sh paraview "$@"' sh "$@"
