#!/usr/bin/env bash
# cp2k_products.sh SET SALVO...: S H from CP2K's files, in each form and blocking that the set has,
# matches the values computed with SciPy.
name=$1
shift
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

use_matrices "$name"
for s in "$folder"/S.*.csr*; do
  xz -dcf "$s" >"$scratch/S"
  xz -dcf "$folder/H.${s##*/S.}" >"$scratch/H"
  for blocks in "$folder"/*.txt; do
    run 0 multiply "$scratch/S" "$scratch/H" --blocks "$blocks" --json "$scratch/json"
    for key in frobenius trace; do
      found=$(value "$scratch/json" $key)
      wanted=$(value "$folder/expected.json" ${key}_SH)
      near "$found" "$wanted" 1e-10
      echo "${s##*/} ${blocks##*/}: $key $found, expected $wanted"
    done
  done
done
