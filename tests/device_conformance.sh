#!/usr/bin/env bash
# device_conformance.sh FOLDER SALVO...: every .perf file there passes on the device, with each
# allocator, and under a device limit that is smaller than its matrices where one is allowed.
folder=$1
shift
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/support/script.sh"
export SALVO_BACKEND=cuda

[[ -d $folder ]] || skip "$folder is not here"

passes() {
  run 0 perf "$file" --repeat 2 --json "$scratch/json"
  grep -q '^check  *passed' "$scratch/out" || fail "$file was not checked"
  [[ $(value "$scratch/json" backend) == '"cuda"' && ! -s $scratch/err ]] || fail "$file left the device"
}

device_figure() {
  sed -n '/"device": {/,$p' "$scratch/json" | value /dev/stdin "$1"
}

files=0 streamed=0
for file in "$folder"/*.perf; do
  for allocator in pool async direct; do
    export SIM_SCHEDULE=$((files++ % 2))
    SALVO_DEVICE_ALLOCATOR=$allocator passes
  done
  # The least that salvo takes: 64 KiB, or the largest blocks of A, B and C together.
  for limit in 65536 262144 1048576; do
    SALVO_DEVICE_LIMIT=$limit "${salvo[@]}" perf "$file" --repeat 1 >/dev/null 2>"$scratch/err" </dev/null && break
    grep -q SALVO_DEVICE_LIMIT "$scratch/err" || fail "$file failed under a limit of $limit"
  done
  SALVO_DEVICE_LIMIT=$limit passes
  (($(device_figure peak_reserved) <= limit)) || fail "$file exceeded its limit"
  grep -q 'streamed max/rank  *0$' "$scratch/out" || streamed=$((streamed + 1))
done
((streamed > 0)) || fail "no limit was smaller than the matrices"
echo "$((files / 3)) files passed; $streamed did not fit their limit"
