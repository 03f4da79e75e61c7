#!/usr/bin/env bash
# cp2k_products.sh SET BLOCKS SALVO...: S H from CP2K's files matches the values computed with SciPy, in
# each form that the set has, and in each of its blockings that fits the pattern BLOCKS.
name=$1 pattern=$2
shift 2
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

use_matrices "$name"
for s in "$folder"/S.*.csr*; do
  xz -dcf "$s" >"$scratch/S"
  xz -dcf "$folder/H.${s##*/S.}" >"$scratch/H"
  for blocks in "$folder"/$pattern; do
    run 0 multiply "$scratch/S" "$scratch/H" --blocks "$blocks" --json "$scratch/json"
    for key in frobenius trace; do
      found=$(value "$scratch/json" $key)
      wanted=$(value "$folder/expected.json" ${key}_SH)
      near "$found" "$wanted" 1e-10
      echo "${s##*/} ${blocks##*/}: $key $found, expected $wanted"
    done
  done
done
