#!/usr/bin/env bash
# water.sh PROGRAM WRONG_PROGRAM SALVO: the water benchmark has the right matrices, and notices wrong results.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
salvo=("$1")
export SALVO_BACKEND=cpu

# entry CASE CALL COLUMN: of the latest run's table.
entry() {
  awk -F ' *[|] *' -v name="$1" -v call="$2" -v column="$3" '
    $2 == "case" { for (i = 2; i < NF; i++) place[$i] = i }
    $2 == name && $4 == call { print $place[column] }' "$scratch/out"
}

# The norm of a projector is the root of its rank. The other values are NumPy's, from the data
# before they were packed, which rounds those of DZVP.
run 0 1 --repeat 1
for call in first repeated; do
  near "$(entry xx-6 $call value)" 11.313708498984761 1e-8
  near "$(entry sh-4-1-1 $call value)" 16.025788575201645 1e-8
  near "$(entry sh-23 $call value)" 74.97824301014727 2e-6
  near "$(entry density-6 $call value)" -47.76822552114011 1e-6
  near "$(entry sh-23 $call GFLOP)" "$((2 * 736 ** 3))e-9" 1e-3
  (($(entry density-6 $call steps) > 3)) || fail "TRS4's steps were not seen"
done

# Only from three cells on do a shift and its opposite differ. The rank is 4 x 3 x 27.
run 0 3 --molecules 3 --repeat 0 xx-6
near "$(entry xx-6 first value)" 18 1e-6
[[ $(grep -c '| first |\|| repeated |' "$scratch/out") == 1 ]] || fail "not just the call that was asked for"

run 0 1 --molecules 8 --repeat 0 xx-23 xx-4-1-1 xx-6-half
for name in xx-23 xx-4-1-1 xx-6-half; do near "$(entry $name first value)" 5.656854249492381 1e-6; done

run 0 1 --molecules 8 --write "$scratch" xx-6
salvo=("$3")
run 0 info "$scratch/xx-6.b.dbcsr" --json "$scratch/json"
near "$(value "$scratch/json" trace)" 32 1e-6
salvo=("$1")

run 2 0
run 2 1 no-such-case
run 2 1 --data "$scratch/missing"
printf '\2\0\0' >"$scratch/short"
run 2 1 --data "$scratch/short"
grep -q 'ends early' "$scratch/err" || fail "a short file was not called so"

salvo=("$2")
run 1 1 --molecules 4 --repeat 0
[[ $(grep -c ' WRONG |$' "$scratch/out") == 4 ]] || fail "a wrong result passed"
