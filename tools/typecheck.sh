#!/usr/bin/env bash
# Runs mypy on links that have the package's installed shape. On the folders as they stand it would
# miss errors across modules, and take io/ for the standard library's.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD tree=$PWD/build/typing

rm -rf "$tree/parablocks"
mkdir -p "$tree/parablocks"
ln -s "$root"/parablocks/* "$root"/{analysis,base,bridge,comm,datamodel,filters,insitu,io,operations,perf,render,worklets} "$tree/parablocks"
ln -s "$root/pvpython_scripts" "$tree/parablocks/scripts"
cd "$tree"
exec "$root/.venv-vtk/bin/mypy" --config-file "$root/pyproject.toml" --package parablocks
