#!/usr/bin/env bash
# cp2k_density.sh SET BLOCKS EPS TOLERANCE METHODS SALVO...: each method's Tr(PS) and Tr(PH) match the
# values computed with SciPy.
name=$1 blocks=$2 eps=$3 tolerance=$4 methods=$5
shift 5
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

use_matrices "$name"
for letter in H S; do
  forms=("$folder/$letter".upper.*)
  xz -dcf "${forms[0]}" >"$scratch/$letter"
done
for method in $methods; do
  run 0 density "$scratch/H" "$scratch/S" --blocks "$folder/$blocks" --eps "$eps" --method "$method" \
    --occupied "$(value "$folder/expected.json" n_occupied)" --json "$scratch/json"
  stayed_on_backend
  for key in PS PH; do
    found=$(value "$scratch/json" "trace_${key,,}")
    wanted=$(value "$folder/expected.json" trace_$key)
    near "$found" "$wanted" "$tolerance"
    echo "$method: Tr($key) $found, expected $wanted"
  done
done
