#!/usr/bin/env bash
# fill_in.sh PROGRAM: with the default settings, a product that fills in costs few device allocations.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

OMP_NUM_THREADS=1 run 0 80 32 1 --defaults
cat "$scratch/out"
IFS='|' read -r _ _ _ allocations on_plateau _ _ _ _ first_slab data asked reserved _ < <(tail -n 1 "$scratch/out")
holds() {
  awk "BEGIN { exit !($1) }" || fail "not true: $1"
}
holds "$first_slab > 0 && $data >= 16 * $first_slab"
holds "$allocations <= 12 && $on_plateau == 0"
holds "$asked >= $data && $reserved <= 2.5 * $asked"
