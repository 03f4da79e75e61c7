#!/usr/bin/env bash
# command.sh SALVO: the command with an OpenCL device, without a driver, and without the library.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
cd "$scratch"
water=$root/examples/water4
case=$root/tests/data/cases/d_nn_baseline.perf

run 0 devices
gpus=$(grep -c '^opencl .*, usable$' out || true)
((gpus > 0)) || grep -q '^opencl .*, usable, but not a GPU' out || fail "no device is listed"
run 0 perf "$case" --json json
[[ $(value json backend) == "\"$( ((gpus > 0)) && echo opencl || echo cpu)\"" ]] || fail "auto chose wrongly"

# does_without WORDS: the same binary says why it has no device, and runs on the CPU.
does_without() {
  run 0 devices
  grep -q "^opencl: no devices: $1" out || fail "devices did not say: $1"
  run 0 perf "$case" --json json
  [[ $(value json backend) == '"cpu"' ]] || fail "not on the CPU"
  SALVO_BACKEND=opencl run 2 perf "$case"
  grep -q "$1" err || fail "perf did not say: $1"
}
OCL_ICD_VENDORS=no-drivers OCL_ICD_FILENAMES='' does_without 'no OpenCL driver is installed'
mkdir lib && touch lib/libOpenCL.so.1
LD_LIBRARY_PATH=$scratch/lib:${LD_LIBRARY_PATH:-} does_without 'no OpenCL library can be loaded'

export SALVO_BACKEND=opencl
SALVO_DEVICE=99 run 2 perf "$case"
grep -q 'there is no device 99' err || fail "a wrong number passed"
SALVO_DEVICE_ALLOCATOR=async SALVO_GPU_AWARE_MPI=on run 0 perf "$case"
grep -q 'pool allocator instead of async' err || fail "no word on async"
grep -q 'SALVO_GPU_AWARE_MPI=on has no effect' err || fail "no word on MPI"

# The cache is under XDG_CACHE_HOME by default, and compiling is a row of the report.
for compiles in 1 0; do
  SALVO_KERNEL_CACHE='' XDG_CACHE_HOME=$scratch/cache run 0 perf "$case"
  stayed_on_backend
  (($(grep -c '^ salvo_device_compile ' out) == compiles)) || fail "not $compiles rows for compiling"
  compgen -G 'cache/salvo/*.bin' >/dev/null || fail "nothing was cached"
done

# Further cycles move no matrix elements, and allocate nothing.
for repeat in 1 3; do
  run 0 density "$water/H.upper.text.csr" "$water/S.upper.binary.csr" --blocks "$water/blocks.txt" \
    --occupied 16 --eps 1e-10 --repeat $repeat --json json
  stayed_on_backend
  near "$(value json trace_ph)" -7.86640838279578 1e-7
  waits=$(value json device_waits)
  ((waits > 0)) || fail "no waits were counted"
  grep -qE "^ # waits for the device +$waits\$" out || fail "the report does not have $waits waits"
  costs[repeat]="$(value json value_bytes_to_device) $(value json value_bytes_from_device) $(device_value system_allocations)"
done
[[ ${costs[1]} =~ ^[1-9][0-9]*\ 0\ [1-9] && ${costs[1]} == "${costs[3]}" ]] ||
  fail "bytes up, bytes down and allocations went from ${costs[1]} to ${costs[3]}"
