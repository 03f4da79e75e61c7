# shellcheck shell=bash
# Sourced by the scripts that install and build. All that it prints goes to standard error.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Installs the Debian packages that are missing, or says why not and carries on.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Building with what is here." >&2
    return
  fi
  local package missing=() offered=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  local apt=(apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo -n "${as_root[@]}")
  if ! "${as_root[@]}" true 2>/dev/null; then
    echo "Not root, so these are left out: ${missing[*]}" >&2
    return
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" "${apt[@]}" update >&2 || true
  # LIBXSMM, for one, is not packaged for every release and processor.
  for package in "${missing[@]}"; do
    if apt-get install -s "$package" >/dev/null 2>&1; then
      offered+=("$package")
    else
      echo "No package $package is offered here, so it is left out." >&2
    fi
  done
  "${as_root[@]}" "${apt[@]}" install -y --no-install-recommends "${offered[@]}" >/dev/null </dev/null ||
    echo "Installing failed. Building with what is here." >&2
}

install_dependencies() {
  local packages=(gcc g++ libc6-dev make ninja-build cmake libxsmm-dev libopenblas-dev libcmocka-dev
    xz-utils opencl-c-headers)
  command -v "${FC:-gfortran}" >/dev/null || packages+=(gfortran)
  # A second MPI would take over mpicc and mpirun from the one that is in use.
  if ! command -v mpicc >/dev/null || is_installed openmpi-bin; then
    packages+=(libopenmpi-dev openmpi-bin)
  fi
  install_packages "${packages[@]}"
  if ! command -v cmake >/dev/null || ! command -v "${CC:-cc}" >/dev/null; then
    echo "salvo needs CMake and a C compiler, and one of them is missing." >&2
    exit 3
  fi
}

# Gives build/venv what the Python package's tests and the lint need, or fails.
prepare_python() (
  cd "$root"
  ! cmp -s pyproject.toml build/venv/pyproject.toml || return 0
  install_packages python3-venv python3-dev
  local pip=(build/venv/bin/pip install --quiet --disable-pip-version-check)
  python3 -c 'import os, sys, sysconfig
sys.exit(sys.version_info < (3, 11) or not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' &&
    python3 -m venv build/venv && "${pip[@]}" 'pip>=25.1' && "${pip[@]}" --group dev &&
    cp pyproject.toml build/venv
) >&2

# shellcheck disable=SC2034 # for the scripts that source this
with_python=(-DSALVO_PYTHON=ON -DPython_EXECUTABLE="$root/build/venv/bin/python")

# configure PRESET [OPTION...]. Ninja keeps the cores busier than Make; a folder that has either keeps it.
configure() (
  ! command -v ninja >/dev/null || export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
  cd "$root" && cmake --preset "$@"
)

# build PRESET [TARGET]: says which optional parts are in, and otherwise speaks only of failures.
build() {
  local log
  log=$(configure "$1" 2>&1) || { echo "$log" >&2 && exit 3; }
  sed -n 's/^-- \(salvo is built .*\)/\1/p' <<<"$log" >&2
  compile "$@"
}

# compile PRESET [TARGET...]: like build, but it leaves the folder as it was configured.
compile() {
  local log
  log=$(cd "$root" && cmake --build --preset "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"} 2>&1) ||
    { echo "$log" >&2 && exit 3; }
}
