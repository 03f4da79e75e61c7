#!/usr/bin/env bash
# device_conformance.sh BACKEND FOLDER SALVO...: every .perf file there passes on the device, with each
# allocator, and under a device limit that is smaller than its matrices where one is allowed.
export SALVO_BACKEND=$1
folder=$2
shift 2
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
allocators=(pool direct)
[[ $SALVO_BACKEND != cuda ]] || allocators+=(async)

[[ -d $folder ]] || skip "$folder is not here"

passes() {
  run 0 perf "$file" --repeat 2 --json "$scratch/json"
  grep -q '^check  *passed' "$scratch/out" || fail "$file was not checked"
  stayed_on_backend
}

files=0 streamed=0
for file in "$folder"/*.perf; do
  files=$((files + 1))
  for allocator in "${allocators[@]}"; do
    export SIM_SCHEDULE=$((1 - ${SIM_SCHEDULE:-1}))
    SALVO_DEVICE_ALLOCATOR=$allocator passes
  done
  # The least that salvo takes: 64 KiB, or the largest blocks of A, B and C together.
  for limit in 65536 262144 1048576; do
    SALVO_DEVICE_LIMIT=$limit "${salvo[@]}" perf "$file" --repeat 1 >/dev/null 2>"$scratch/err" </dev/null && break
    grep -q SALVO_DEVICE_LIMIT "$scratch/err" || fail "$file failed under a limit of $limit"
  done
  SALVO_DEVICE_LIMIT=$limit passes
  (($(device_value peak_reserved) <= limit)) || fail "$file exceeded its limit"
  grep -q 'streamed max/rank  *0$' "$scratch/out" || streamed=$((streamed + 1))
done
((streamed > 0)) || fail "no limit was smaller than the matrices"
echo "$files files passed; $streamed did not fit their limit"
