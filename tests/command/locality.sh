#!/usr/bin/env bash
# locality.sh SALVO...: on several ranks, the command moves its inputs once, if that repays.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
cd "$scratch"

# ring SIGN: 1,000 sites of 8 functions in a scrambled order. Every other site's energy is SIGN.
ring() {
  awk -v sign="$1" 'function entry(a, b, x) { print (a > b ? a : b), (a > b ? b : a), x }
    BEGIN { n = 1000; print "%%MatrixMarket matrix coordinate real symmetric"; print 8 * n, 8 * n, 24 * n
            for (site = 0; site < n; site++) for (f = 1; f <= 8; f++) for (step = 0; step < 3; step++)
              entry(site * 387 % n * 8 + f, (site + step) * 387 % n * 8 + f,
                    step ? 0.05 ^ step : site % 2 ? sign : 1) }'
}
ring 1 >s.mtx
ring -1 >h.mtx

run 0 multiply s.mtx h.mtx --json once
! grep -q '^domains' out || fail "one product repaid the move"
run 0 multiply s.mtx h.mtx --repeat 20 --json often
grep -q '^domains' out || fail "the inputs stayed"
grep -q "^domains *on $(value often grid_rows) x $(value often grid_cols) ranks" out || fail "the JSON has another grid"
(($(value often messages_sent) >= 20)) || fail "the messages are not counted"
(($(value often cannon) == 20 && $(value often reduce) == 0)) || fail "a square product was not Cannon's"
near "$(value often frobenius)" "$(value once frobenius)" 1e-13
(($(value often bytes_sent) < 20 * $(value once bytes_sent) / 4)) || fail "the products send too much"
(($(value often all_bytes_sent) - $(value often bytes_sent) > $(value once all_bytes_sent) - $(value once bytes_sent))) ||
  fail "the move is not counted"

run 0 density h.mtx s.mtx --occupied 4000 --eps 1e-6 --json json
grep -q '^domains' out || fail "the inputs stayed"
near "$(value json trace_ps)" 4000 1e-10
