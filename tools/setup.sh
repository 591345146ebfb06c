#!/usr/bin/env bash
# Installs what is missing, and says so first.
#
#   setup.sh run    .venv: Parablocks beside ParaView, or on PyPI's VTK where ParaView cannot be had
#   setup.sh check  that with the test tools
#   setup.sh test   that and .venv-vtk: PyPI's VTK and MPI, the linters, Sphinx and CUDA's compiler
#                   (Conduit goes to build/conduit if there is a micromamba)
#   setup.sh slurm  that with Slurm, from apt
#   setup.sh bench  the same as test, with the benchmarks' peers; TTK goes to build/ttk if there is a micromamba
#
# PARABLOCKS_PARAVIEW=0 does without ParaView.
set -euo pipefail
cd "$(dirname "$0")/.."

goal=${1:-run}
system_python=/usr/bin/python3 # ParaView is linked to this one, whichever is first on PATH
packages=(paraview python3-paraview python3-mpi4py python3-venv openmpi-bin libgl1-mesa-dri)
packages+=(xvfb xauth libegl1) # to draw without a display: ParaView 5 needs Xvfb, and ParaView 6 EGL
packages+=(python3-h5py python3-netcdf4) # built on the HDF5 that ParaView has loaded
packages+=(python3-pyproj) # built on the PROJ that ParaView has loaded
packages+=(python3-matplotlib) # for the demo's diagram
[ "$goal" != run ] && packages+=(git xdotool imagemagick gcc libc6-dev)

say() { echo "setup: $*" >&2; }

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

apt_install() {
    local missing=() as_root=()
    for package in "$@"; do is_installed "$package" || missing+=("$package"); done
    [ ${#missing[@]} -eq 0 ] && return
    command -v apt-get >/dev/null || return 1
    if [ "$(id -u)" -ne 0 ]; then
        command -v sudo >/dev/null || return 1
        as_root=(sudo)
    fi
    say "installing from apt: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || say "apt could not update its lists; trying the old ones"
    mkdir -p build
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" >build/apt.log
}

# Debian's ParaView lacks its icons without Qt's reader of SVG, which must suit its version of Qt.
install_paraview() {
    apt_install "${packages[@]}" || return
    case $(dpkg-query -W -f '${Depends}' paraview) in
    *libqt6*) apt_install qt6-svg-plugins ;;
    *) apt_install libqt5svg5 ;;
    esac || say "the GUI will lack its icons"
}

# install FOLDER KIND EXTRAS: make or refresh an environment of the kind "paraview" or "vtk".
install() {
    local folder=$1 kind=$2 extras=$3 pins=() recipe
    recipe="$kind $(cksum <pyproject.toml) $PWD"
    if [ "$(cat "$folder/.recipe" 2>/dev/null)" != "$recipe" ]; then
        say "making $folder"
        if [ "$kind" = paraview ]; then
            "$system_python" -m venv --clear --system-site-packages "$folder"
        else
            python3 -m venv --clear "$folder" || { apt_install python3 python3-venv && python3 -m venv --clear "$folder"; }
        fi
        echo "$recipe" >"$folder/.recipe"
    fi
    [ -e "$folder/.has-$extras" ] && return
    if [ "$kind" = paraview ]; then # ParaView's own NumPy stays
        pins=("numpy==$("$system_python" -s -c 'import numpy; print(numpy.__version__)')")
    fi
    say "installing from PyPI into $folder: Numba${extras:+ and the extras $extras}"
    "$folder/bin/python" -m pip install --quiet --editable ".${extras:+[$extras]}" "${pins[@]}"
    touch "$folder/.has-$extras" "$folder/.has-" "$folder/.has-${extras%%,*}"
}

if [ "${PARABLOCKS_PARAVIEW:-1}" != 0 ] && install_paraview; then
    if [ "$goal" != run ]; then install .venv paraview test; else install .venv paraview ""; fi
elif [ -n "${CI:-}" ]; then
    say "ParaView could not be installed, and CI must test with it"
    exit 1
else
    say "ParaView is not to be had, so PyPI's vtk, mpich and mpi4py stand in for it."
    say "Left out: pvbatch, the GUI, pvserver, state files, rendered pictures, and their tests."
    install .venv vtk vtk
fi
if [[ $goal =~ ^(test|slurm|bench)$ ]]; then install .venv-vtk vtk vtk,test,lint,cuda,notebooks,docs; fi
if [ "$goal" = slurm ]; then apt_install slurm-wlm libpmix-dev iproute2; fi # Slurm opens libpmix.so
if [ "$goal" = test ] && command -v micromamba >/dev/null; then
    python=$(.venv-vtk/bin/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    if [ ! -e "build/conduit/lib/python$python/site-packages/conduit" ]; then
        say "installing from conda-forge into build/conduit: conduit"
        micromamba create -y -q -p "$PWD/build/conduit" -c conda-forge "python=$python" conduit ||
            say "Conduit is not to be had, so the tests on its nodes are skipped"
    fi
fi
if [ "$goal" = bench ]; then
    install .venv-vtk vtk bench
    apt_install voro++-dev g++ || say "Voro++ is not to be had, so the Voronoi benchmark cannot run"
    if [ ! -e build/parcels/bin/python ]; then
        say "installing from PyPI into build/parcels: Parcels"
        python3 -m venv build/parcels # its output needs the libraries of its own time
        build/parcels/bin/python -m pip install --quiet 'parcels==3.1.*' 'xarray<2025' 'numpy<2.3' 'pandas<3'
    fi
    if [ ! -e build/ttk/bin/python ] && command -v micromamba >/dev/null; then
        say "installing from conda-forge into build/ttk: topologytoolkit"
        micromamba create -y -q -p "$PWD/build/ttk" -c conda-forge topologytoolkit=0.9.9
    fi
fi
