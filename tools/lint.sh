#!/usr/bin/env bash
# Runs ruff on all code, and mypy on the source.
set -euo pipefail
cd "$(dirname "$0")/.."

.venv-vtk/bin/ruff check .
.venv-vtk/bin/ruff format --check .
tools/typecheck.sh
