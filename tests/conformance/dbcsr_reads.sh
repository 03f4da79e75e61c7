#!/usr/bin/env bash
# dbcsr_reads.sh SALVO...: the real DBCSR finds the same elements in a file that salvo has rewritten as in
# its own. It runs only where perf/peers/peer has installed DBCSR.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

use_matrices water4-dzvp
[[ -x ${PEERS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/salvo-peers}/bin/cp2k.psmp ]] || skip "DBCSR is not installed"
for file in P.restart.dm S.symmetric-1rank.dbcsr; do
  run 0 convert "$folder/$file" "$scratch/ours.dbcsr"
  "$root/perf/peers/peer" read "$folder/$file" >"$scratch/theirs"
  "$root/perf/peers/peer" read "$scratch/ours.dbcsr" >"$scratch/ours"
  (($(wc -l <"$scratch/ours") > 4000)) || fail "DBCSR found too few elements in $file"
  cmp "$scratch/ours" "$scratch/theirs" || fail "DBCSR reads salvo's $file differently"
  echo "$file: $(head -n 1 "$scratch/ours"), $(($(wc -l <"$scratch/ours") - 1)) elements agree"
done
