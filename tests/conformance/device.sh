#!/usr/bin/env bash
# device.sh BACKEND PATTERN SALVO...: each file of tests/data/cases that fits the pattern passes on the
# device, both without a limit and under one that is smaller than its matrices where that is allowed.
# The files take turns with the allocators, and with the simulated device's schedules.
export SALVO_BACKEND=$1
pattern=$2
shift 2
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
allocators=(pool direct)
[[ $SALVO_BACKEND != cuda ]] || allocators+=(async)

was_checked() {
  grep -q '^check  *passed' "$scratch/out" || fail "$file was not checked"
  stayed_on_backend
}

files=0 streamed=0
for file in "$root"/tests/data/cases/$pattern.perf; do
  perf=(perf "$file" --repeat 2 --json "$scratch/json")
  export SIM_SCHEDULE=$((files % 2))
  SALVO_DEVICE_ALLOCATOR=${allocators[files % ${#allocators[@]}]} run 0 "${perf[@]}"
  was_checked
  files=$((files + 1))
  # The least that salvo takes: 64 KiB, or the largest blocks of A, B and C together.
  export SIM_SCHEDULE=$((files % 2))
  for limit in 65536 262144 1048576 none; do
    [[ $limit != none ]] || fail "$file failed under every limit"
    SALVO_DEVICE_LIMIT=$limit "${salvo[@]}" "${perf[@]}" >"$scratch/out" 2>"$scratch/err" </dev/null && break
    grep -q SALVO_DEVICE_LIMIT "$scratch/err" || fail "$file failed under a limit of $limit"
  done
  was_checked
  (($(device_value peak_reserved) <= limit)) || fail "$file exceeded its limit"
  grep -q 'streamed max/rank  *0$' "$scratch/out" || streamed=$((streamed + 1))
done
((streamed > 0)) || fail "no limit was smaller than the matrices"
echo "$files files passed; $streamed did not fit their limit"
