#!/usr/bin/env bash
# command.sh SALVO...: the command's results, keys, exit statuses and messages.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
cd "$scratch"
water=$root/examples/water4
s=$water/S.upper.binary.csr
h=$water/H.upper.text.csr
case=$root/tests/data/cases/d_nn_baseline.perf

# refused STATUS WORDS ARGS...: salvo prints one message, which has those words.
refused() {
  local status=$1 words=$2
  shift 2
  run "$status" "$@"
  [[ $(grep -c '^salvo: ' err) == 1 ]] || fail "salvo $* did not print exactly one message"
  grep -qF -- "$words" err || fail "salvo $* did not say: $words"
}

# with_token N TEXT: the case without its comments, and with token N replaced.
with_token() {
  grep -v '^#' "$case" | sed "$1s/.*/$2/" >edited.perf
}

run 0 --help
grep -q 'salvo multiply A B' out || fail "no usage"
run 0 --version
[[ $(grep -c '^salvo [0-9]' out) == 1 ]] || fail "no version"

run 0 multiply "$s" "$h" --blocks "$water/blocks.txt" --repeat=3 -o sh.mtx --json json
near "$(value json frobenius)" 21.591318835178477 1e-10
near "$(value json trace)" 14.646771851441754 1e-10
[[ $(value json multiplies) == 3 && $(value json backend) == '"cpu"' ]] || fail "wrong JSON"
for key in seconds timers bytes_sent bytes_to_device bytes_from_device profiler_bytes host pinned \
  device peak_used peak_reserved system_allocations system_seconds last_growth; do
  [[ -n $(value json $key) ]] || fail "the JSON has no $key"
done
[[ $(value json device_waits) == 0 && $(value json kernel_seconds) == 0 ]] || fail "the CPU has a device's figures"
[[ $(grep -c 'T I M I N G' out) == 1 ]] || fail "not one report"

# The product reads back, here in default blocks and times i, which makes it complex.
awk 'BEGIN { print "%%MatrixMarket matrix coordinate complex general\n92 92 92"
             for (i = 1; i <= 92; i++) print i, i, 0, 1 }' >i.mtx
SALVO_REPORT=off run 0 multiply sh.mtx i.mtx --json -
near "$(value out frobenius)" 21.591318835178477 1e-10
near "$(value out trace_imag)" 14.646771851441754 1e-10
[[ $(head -n 1 out) == '{' ]] || fail "standard output is not just JSON"
! grep -q 'T I M I N G' out err || fail "the report was not switched off"

# Each repeat starts from the original C.
run 0 perf "$case" --repeat 3 --json json
near "$(value json checksum)" 0.670987507755616E+05 1e-10
near "$(value json checksum_pos)" 0.892702461566099E+05 1e-10
{
  printf '\xef\xbb\xbf'
  tr '[:upper:]' '[:lower:]' <"$case" | sed 's/^f$/.false./; s/^1\.0$/1/; s/$/\r/'
} >windows.perf
run 0 perf windows.perf
grep -q '^check  *passed' out || fail "windows.perf was not checked"

with_token 39 0.670987517755616E+05
refused 1 "the check failed" perf edited.perf
with_token 16 nan
refused 1 "the check failed" perf edited.perf
refused 1 "the check failed" perf edited.perf --eps 1e-3
run 0 perf "$case" --eps 5
with_token 4 6x
refused 2 'edited.perf:4: the dimension M is "6x"' perf edited.perf
with_token 7 0,5
refused 2 'edited.perf:7: the sparsity of A has a decimal comma' perf edited.perf
with_token 21 61
refused 2 'edited.perf:21: the upper limit in M is 61' perf edited.perf
with_token 14 S
refused 2 'edited.perf:14: the symmetry of C is S, which needs' perf edited.perf
with_token 32 0
refused 2 'edited.perf:32: all block sizes for M are 0' perf edited.perf
with_token 40 ''
refused 2 'the file ends before the reference position checksum' perf edited.perf
refused 2 'missing.perf: cannot open' perf missing.perf
refused 2 'there is no command' mulitply
refused 2 'has no option --blocks' perf "$case" --blocks x
refused 2 '--eps is "-1"' perf "$case" --eps -1
refused 2 'has no option --epsilon' perf "$case" --epsilon=1
refused 2 '--json needs a value' perf "$case" --json --eps 1
refused 2 '-o needs a value' multiply "$s" "$s" -o
refused 2 '--symmetric takes no value' multiply "$s" "$s" --symmetric=no
refused 2 '"--eps" is one too many' perf -- "$case" --eps 1
POSIXLY_CORRECT=1 run 0 perf "$case" --repeat 2 --json=json
[[ $(value json multiplies) == 2 ]] || fail "an option after the file was lost"
refused 2 'no/such.json: cannot create' perf "$case" --json no/such.json
SALVO_BACKEND=gpu refused 2 'SALVO_BACKEND is "gpu"' perf "$case"
SALVO_HOST_LIMIT=16K refused 3 'SALVO_HOST_LIMIT' perf "$case"

sed '100s/0\./O./' "$h" >typo.csr
refused 2 'typo.csr:100: the value' multiply "$s" typo.csr --symmetry symmetric \
  -o never.mtx --json never.json
printf '%%%%MatrixMarket matrix array real general\n1 1\n2\n' >one.mtx
refused 2 'has 92 columns, but one.mtx has 1 rows' multiply sh.mtx one.mtx -o never.mtx
[[ -z $(find . -name 'never*' -o -name '*.part') ]] || fail "a failed run left output"

density=(density "$h" "$s" --blocks "$water/blocks.txt")
run 0 "${density[@]}" --occupied 16 --eps 1e-10 --repeat 2 -o p.dbcsr --json json
near "$(value json trace_ps)" 16 1e-9
near "$(value json trace_ph)" -7.86640838279578 1e-9
(($(grep -c '^trs4 .* residual .* occupancy .* s$' out) == 2 * $(value json iterations))) || fail "wrong progress lines"
run 0 convert p.dbcsr p.mtx
run 0 info p.mtx --image p.png --json json
near "$(value json frobenius)" 3.3360900642920965 1e-9
[[ $(head -c 4 p.png | tail -c 3) == PNG ]] || fail "no image"
run 0 multiply "$s" "$s" --symmetric --json json
near "$(value json trace)" "$(awk 'BEGIN { printf "%.15g", 13.565536669410607 ^ 2 }')" 1e-12
# These values are LAPACK's.
for filling in '--occupied 16.5' '--mu 0.01626149009282'; do
  # shellcheck disable=SC2086 # an option and its value
  run 0 "${density[@]}" $filling --temperature 0.05 --eps 1e-10 --json json
  near "$(value json trace_ps)" 16.5 1e-8
  near "$(value json trace_ph)" -7.788207786937502 1e-8
  near "$(value json entropy)" 1.9853212362182937 1e-8
  near "$(value json free_energy)" -7.887473848748417 1e-8
  near "$(value json chemical_potential)" 0.01626149009282 1e-7
done
refused 2 'density needs --occupied' "${density[@]}"
refused 2 'but not both' "${density[@]}" --occupied 16 --mu 0 --temperature 0.05
refused 2 '--temperature is "-0.05"' "${density[@]}" --occupied 16 --temperature -0.05
refused 2 '92.5 states cannot be occupied' "${density[@]}" --occupied 92.5 --temperature 0.05
refused 2 'or a --temperature above 0' "${density[@]}" --occupied 16.5
refused 3 'the limit is 0.5' "${density[@]}" --occupied 16 --max-occupancy 0.5 -o never.mtx
refused 2 '93 states cannot be occupied' "${density[@]}" --occupied 93
refused 2 '--method is "tc3"' "${density[@]}" --occupied 16 --method tc3
refused 2 'is not positive definite' density "$s" "$h" --occupied 16
refused 1 'there is no gap' density "$s" "$s" --occupied 16 -o never.mtx
printf '%%%%MatrixMarket matrix array real general\n1 2\n2\n3\n' >wide.mtx
refused 2 'a .csr file holds a square' convert wide.mtx never.csr
[[ -z $(find . -name 'never*' -o -name '*.part') ]] || fail "a failed run left output"
run 0 devices
grep -q '^cpu: usable' out || fail "no devices listed"

# A launcher needs large files of its own, and keeps pipes from its ranks.
((${#salvo[@]} == 1)) || exit 0
run 0 multiply <(cat "$s") <(cat "$h") --blocks <(cat "$water/blocks.txt") --json json
near "$(value json trace)" 14.646771851441754 1e-10
echo earlier >log
"${salvo[@]}" multiply one.mtx one.mtx -o /dev/stdout >>log
[[ $(grep -cx -e earlier -e '1 1 4' log) == 2 ]] || fail "writing to /dev/stdout lost the log"
echo earlier >kept.mtx
(
  ulimit -f 64
  refused 3 'kept.mtx: cannot write' multiply "$s" "$h" --symmetry symmetric -o kept.mtx
)
[[ $(cat kept.mtx) == earlier && -z $(find . -name '*.part') ]] || fail "a half-written output"
