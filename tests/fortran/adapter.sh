#!/usr/bin/env bash
# adapter.sh linked|unmodified COMMAND...: runs test_adapter or `unmodified`, and checks the report.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
salvo=("${@:2}")
report=$scratch/report

row() {
  sed -n "s/^ *$1:\{0,1\}  *\([0-9]*\)\$/\1/p" "$2"
}

# counts LABEL NUMBER
counts() {
  [[ $(row "$1" "$report") == "$2" ]] || { cat "$report" >&2 && fail "the report's \"$1\" is not $2"; }
}

if [[ $1 == unmodified ]]; then
  run 0
  report=$scratch/out
  counts 'calls done by salvo' 1
  counts 'calls passed on to DBCSR' 1
  exit
fi

SALVO_REPORT=$report run 0
calls=$(row 'calls for salvo' "$scratch/out")
all_calls=$((calls + $(row 'calls in a half' "$scratch/out")))
# On one rank, the half is the whole, and the ranks have no other order.
if (($(row '# ranks' "$report") == 1)); then
  calls=$all_calls
  counts 'calls passed on to DBCSR' 5
else
  counts 'communicators differ' 1
  counts 'calls passed on to DBCSR' 6
fi
counts 'calls done by salvo' "$all_calls"
counts '# multiplications' "$calls"
counts 'types differ' 1
counts 'a matrix is not finalized' 1
counts 'blocks are replicated or stored transposed' 1
counts 'limits that DBCSR treats in its own way' 1
counts 'salvo refused or failed' 1
grep -q '^ First failure: the inner limits' "$report" || fail "the report does not give the cause"

# With little room, salvo fails at any point of a call, and every result must still be right.
for limit in 48K 24K; do SALVO_REPORT=$report SALVO_HOST_LIMIT=$limit run 0 brief; done
(($(row 'salvo refused or failed' "$report") > 0)) || fail "the limit made no call fail"

run 0 brief
grep -q finalized "$scratch/out" || fail "the brief run did not end"
! grep -q SALVO "$scratch/out" || fail "a report that nobody asked for"
