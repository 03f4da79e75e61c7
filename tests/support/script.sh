# shellcheck shell=bash
# Sourced by the tests of the command. Their arguments are the command line that runs salvo.
set -euo pipefail
salvo=("$@")
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "FAILED: $*" >&2
  cat "$scratch/out" "$scratch/err" >&2
  exit 1
}

# CTest shows this status as a skipped test.
skip() {
  echo "skipped: $*"
  exit 77
}

# use_matrices SET: points `folder` at a set of CP2K's matrices. Only the smallest is in the repository.
use_matrices() {
  if [[ -f $root/tests/data/$1.tar.xz ]]; then
    tar -xf "$root/tests/data/$1.tar.xz" -C "$scratch"
    folder=$scratch/$1
  else
    folder=$root/../shared/cp2k/$1
    [[ -d $folder ]] || skip "$folder is not here"
  fi
}

# run STATUS ARGS...: salvo must exit with that status.
run() {
  local wanted=$1 status=0
  shift
  "${salvo[@]}" "$@" >"$scratch/out" 2>"$scratch/err" </dev/null || status=$?
  ((status == wanted)) || fail "salvo $* exited with $status, not $wanted"
}

# value FILE KEY: the first value of that key in a JSON file.
value() {
  sed -n "s/^ *\"$2\": \([^,]*\),\{0,1\}\$/\1/p" "$1" | head -n 1
}

# device_value KEY: of the device's pool, in the latest run's JSON.
device_value() {
  sed -n '/"device": {/,$p' "$scratch/json" | value /dev/stdin "$1"
}

# stayed_on_backend: where SALVO_BACKEND names a device, no rank of the latest run fell back from it.
stayed_on_backend() {
  [[ ${SALVO_BACKEND:-cpu} == @(auto|cpu) ]] && return
  if ! grep -q "^ Back end on \([0-9]*\) of \1 ranks: $SALVO_BACKEND " "$scratch/out" ||
    grep -q '^salvo: warning' "$scratch/err"; then
    fail "the run left the $SALVO_BACKEND back end"
  fi
}

# near FOUND WANTED TOLERANCE: relative.
near() {
  if ! [[ $1 =~ ^-?[0-9] ]] ||
    ! awk -v x="$1" -v y="$2" -v t="$3" 'BEGIN { exit !((x - y) ^ 2 <= (t * y) ^ 2) }'; then
    fail "$1 is not within $3 of $2"
  fi
}
