#!/usr/bin/env bash
# stand_ins.sh routines|device|dbm COMMAND...: runs a program on the mock of CP2K, and checks the report.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
salvo=("${@:2}")
out=$scratch/out

# has PATTERN: the output has such a line, where one blank stands for any.
has() {
  tr -s ' ' <"$out" | grep -xE " ?$1" >/dev/null || fail "no line \"$1\""
}

# figure LABEL [FIELD]: from the line with that label, or from the one after it.
figure() {
  awk -v label="^ *$1" -v field="${2:-0}" '$0 ~ label { if (field) getline; print field ? $field : $NF; exit }' "$out"
}

routines() {
  run 0
  has 'density_matrix_trs4 4 4 [0-9.]+'
  has 'matrix_sqrt_newton_schulz 1 2 [0-9.]+'
  has 'arnoldi_extremal 2 1 [0-9.]+'
  has 'dbcsr_matrix_colvec_multiply 2 1 [0-9.]+'
  has 'dbcsr_dot 2 1 [0-9.]+'
  has 'a matrix is not symmetric 1'
  has 'it follows a failure 1'
  has 'First failure: there is no gap .*'
  has 'salvo trs4 iter 1 .*'

  local version
  for version in 2025.2 '2026.1 (Development Version)'; do
    MOCK_VERSION=$version run 0 unknown
    has 'density_matrix_trs4 0 1 0.000'
    has 'this CP2K is not recognised 1'
    has 'calls done by salvo 1'
  done
  SALVO_CP2K_ROUTINES=off run 0 unknown
  has 'SALVO_CP2K_ROUTINES is off 1'
  ! grep -q warning "$scratch/err" || fail "a warning"
}

device_frees() {
  awk '/^ device pool/ { is_device = 1 } is_device && /system frees/ { print $NF; exit }' "$out"
}

device() {
  export SALVO_BACKEND=opencl
  MOCK_DEVICE=0 run 0 purify
  stayed_on_backend
  [[ $(figure 'bytes to device' 3) == "$(figure 'matrix bytes taken')" &&
    $(figure 'bytes from device' 3) == "$(figure 'matrix bytes returned')" ]] ||
    fail "the matrices have not crossed the bus once each"
  (($(device_frees) == 0)) || fail "the device's memory has not been kept"
  run 0 clear
  (($(device_frees) > 0)) || fail "clearing DBCSR's pools has not freed the device's memory"
  SALVO_DEVICE_LIMIT=64K routines
  MOCK_DEVICE=99 run 1 purify
  grep -q 'there is no device 99' "$scratch/err" || fail "salvo has not taken CP2K's device"
}

dbm() {
  run 0
  has 'dbm_multiply 48 0 [0-9.]+'
  (($(grep -c 'SALVO STATISTICS' "$out") == 1)) || fail "not one report"
  run 0 small
  has "DBM's own: 1 0 2 1 0.5 1 1e-09"
  has 'salvo would be no faster 2'
  MOCK_VERSION=2024.2 run 0 small
  has "DBM's own: 1 0 2 1 0.5 1 1e-09"
}

"$1"
