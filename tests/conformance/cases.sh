#!/usr/bin/env bash
# conformance.sh FOLDER THREADS SALVO...: every .perf file there runs, and passes its checksums if it
# has them. The files take turns with the numbers in the list THREADS. A file whose name matches the
# regular expression LEFT_OUT_CASES does not run.
folder=$1
read -r -a threads <<<"$2"
shift 2
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

[[ -d $folder ]] || skip "$folder is not here"
files=0
for file in "$folder"/*.perf; do
  [[ ! ${file##*/} =~ ${LEFT_OUT_CASES:-^$} ]] || continue
  OMP_NUM_THREADS=${threads[files % ${#threads[@]}]} run 0 perf "$file" --repeat 1
  flag=$(awk 'NF && $1 !~ /^#/ { print $1 }' "$file" | tail -n 4 | sed -n 1p)
  [[ $flag == F* ]] || grep -q '^check  *passed' "$scratch/out" || fail "$file was not checked"
  files=$((files + 1))
done
((files > 0)) || { echo "FAILED: no file ran" >&2 && exit 1; }
echo "$files files ran"
