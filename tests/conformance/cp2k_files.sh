#!/usr/bin/env bash
# cp2k_files.sh SALVO...: the files that DBCSR and CP2K wrote read correctly, and salvo writes them alike.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

use_matrices water4-dzvp

# expected FILE KEY
expected() {
  sed -n "/\"$1\": {/,\$p" "$folder/expected.json" | value /dev/stdin "$2"
}

for file in P.restart.dm S.{symmetric-1rank,symmetric-4ranks,transposed-blocks}.dbcsr; do
  run 0 info "$folder/$file" --json "$scratch/json"
  for key in frobenius trace stored_blocks; do
    near "$(value "$scratch/json" $key)" "$(expected "$file" $key)" 1e-13
  done
done
# Norms and traces would not notice a block in the wrong place, or turned.
for file in "$folder"/S.*.dbcsr; do
  run 0 multiply "$file" "$folder/H.full.binary.csr" --json "$scratch/json"
  near "$(value "$scratch/json" frobenius)" "$(value "$folder/expected.json" frobenius_SH)" 1e-12
done
run 0 multiply "$folder/P.restart.dm" "$folder/S.symmetric-4ranks.dbcsr" --json "$scratch/json"
near "$(value "$scratch/json" trace)" "$(expected P.restart.dm trace_with_S)" 1e-13

for form in upper full; do
  run 0 convert "$folder/H.$form.binary.csr" "$scratch/H.dbcsr" --blocks "$folder/blocks.txt"
  run 0 convert "$scratch/H.dbcsr" "$scratch/H.csr"
  run 0 convert "$scratch/H.dbcsr" "$scratch/H.binary.csr"
  cmp "$scratch/H.csr" "$folder/H.$form.text.csr" || fail "the $form text differs from CP2K's"
  cmp "$scratch/H.binary.csr" "$folder/H.$form.binary.csr" || fail "the $form records differ from CP2K's"
done
