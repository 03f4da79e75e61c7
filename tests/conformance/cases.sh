#!/usr/bin/env bash
# conformance.sh FOLDER THREADS SALVO...: every .perf file there runs, and passes its checksums if it
# has them. The files take turns with the numbers in the list THREADS.
folder=$1
read -r -a threads <<<"$2"
shift 2
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

[[ -d $folder ]] || skip "$folder is not here"
files=0
for file in "$folder"/*.perf; do
  OMP_NUM_THREADS=${threads[files % ${#threads[@]}]} run 0 perf "$file" --repeat 1
  flag=$(awk 'NF && $1 !~ /^#/ { print $1 }' "$file" | tail -n 4 | sed -n 1p)
  [[ $flag == F* ]] || grep -q '^check  *passed' "$scratch/out" || fail "$file was not checked"
  files=$((files + 1))
done
echo "$files files ran"
