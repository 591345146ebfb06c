"""Runs the benchmarks that are named, or all, and prints each beside its peer."""

from __future__ import annotations

import argparse
import importlib
import os

from measure import DEVICE_VARIABLE
from parablocks.worklets.devices import cuda_lacks
from report import machine, print_heading, print_row, print_table

BENCHMARKS = (
    "threshold",
    "compaction",
    "streamlines",
    "meshes",
    "amr",
    "pathlines",
    "drift",
    "model_drift",
    "balancing",
    "morse_smale",
    "mesh_topology",
    "merge_tree",
    "new_threshold",
    "entropy",
    "features",
    "mesh_features",
    "feature_tracks",
    "kmeans",
    "voronoi",
    "sorting",
    "compositing",
    "rendering",
    "out_of_core",
    "files",
    "lagrangian",
    "in_situ",
    "functions",
    "small_runs",
    "startup",
    "growth",
    "rounds",
    "scale",
)
ON_DEVICES = "threshold", "compaction", "streamlines"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    text = f"where {', '.join(ON_DEVICES)} run"
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help=text)
    options = parser.parse_args()
    names = options.names or (BENCHMARKS if options.device == "cpu" else ON_DEVICES)
    if options.device == "cuda" and (lack := cuda_lacks()):
        parser.error(f"CUDA cannot be used: {lack}")
    os.environ[DEVICE_VARIABLE] = options.device
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark '{unknown.pop()}', only {', '.join(BENCHMARKS)}")

    print(f"{machine()}; on the device {options.device}")
    modules = list(map(importlib.import_module, names))
    if beside_peers := [module for module in modules if hasattr(module, "rows")]:
        print_heading()
    for row in (row for module in beside_peers for row in module.rows()):
        print_row(row)
    for module in modules:
        if hasattr(module, "table"):
            print_table(module.table())


if __name__ == "__main__":
    main()
