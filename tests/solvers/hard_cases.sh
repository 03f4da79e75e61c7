#!/usr/bin/env bash
# hard_cases.sh SALVO...: density matrices where the filter's noise, a hidden state, a metal or a
# nearly singular S could mislead each method. The values are exact, or SciPy's.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
cd "$scratch"
cp "$root"/tests/data/files/diffuse-* .

# matrix NAME DIMENSION ENTRIES PROGRAM: the awk program prints the lower triangle.
matrix() {
  echo "%%MatrixMarket matrix coordinate real symmetric"$'\n'"$2 $2 $3" >"$1.mtx"
  awk -v n="$2" "BEGIN { $4 }" >>"$1.mtx"
  awk -v n="$2" 'BEGIN { while (n--) print 1 }' >"$1.blocks"
}

# gives TRACE_PH TOLERANCE OCCUPIED ARGS...
gives() {
  run 0 density "${@:4}" --occupied "$3" --json json
  near "$(value json trace_ps)" "$3" 1e-7
  near "$(value json trace_ph)" "$1" "$2"
}

# is_metal ARGS...: the verdict comes while the iterate is under half full.
is_metal() {
  run 1 density "$@"
  grep -q 'as in a metal' err || fail "salvo density $* did not name the cause"
  awk '$5 == "occupancy" && $6 > 50 { exit 1 }' out || fail "salvo density $* filled in"
}

# Two bands, with the highest occupied and the lowest empty level well inside the gap.
matrix midgap 400 400 'for (i = 0; i < n; i++)
  print i + 1, i + 1, (i % 2 ? 1 : -1) * (i < 2 ? .1 : .4 + .6 * i / n)'
# Two bands, and one level below both.
matrix deep 12000 12000 'for (i = 0; i < n; i++) print i + 1, i + 1,
  (i == 11256 ? -1.1 : i < 6000 ? -1 + .9 * i / 5999 : .1 + .9 * (i - 6000) / 5999)'
# A dimerised chain with one weak dimer.
matrix chain 2000 1999 'for (i = 1; i < n; i++) { k = i - 1 - n / 2
  print i + 1, i, (k == 0 ? -.25 : k * k == 1 ? -.05 : i % 2 ? -1 : -.4) }'
matrix ring 4000 4000 'for (i = 1; i < n; i++) print i + 1, i, -1; print n, 1, -1'

for method in trs4 tc2 sign; do
  gives -139.4 1e-5 200 midgap.mtx --blocks midgap.blocks --eps 1e-3 --method $method -o P.mtx
  near "$(awk '$1 == 1 && $2 == 1 { print $3 }' P.mtx)" 1 2e-3
  awk '$1 == 2 && $2 == 2 && $3 ^ 2 > 2e-3 ^ 2 { exit 1 }' P.mtx || fail "P(2, 2) is not 0"
  gives -3301.1 1e-10 6001 deep.mtx --method $method
  gives -1039.546182574 1e-3 1000 chain.mtx --blocks chain.blocks --eps 1e-3 --method $method
  gives -1.186481460514 1e-6 3 diffuse-{H,S}.csr --blocks diffuse-blocks.txt --eps 1e-6 \
    --method $method
done
is_metal ring.mtx --occupied 2000 --eps 1e-4
is_metal ring.mtx --mu .3 --eps 1e-4

# With a temperature, the ring has an answer. A polynomial must not meet the hidden level unawares.
gives "$(awk 'BEGIN { for (k = 0; k < 4000; k++) { e = -2 * cos(k * atan2(0, -1) / 2000); sum += e / (1 + exp(e / .05)) }
  printf "%.12g", sum }')" 1e-8 2000 ring.mtx --temperature .05 --eps 1e-8
for kt in .02 .2; do
  run 0 density deep.mtx --mu 0 --temperature $kt --eps 1e-10 --json json
  near "$(value json trace_ph)" "$(awk -v kt=$kt 'NR > 2 { sum += $3 / (1 + exp($3 / kt)) } END { printf "%.12g", sum }' deep.mtx)" 1e-9
done

matrix square 4096 8192 'for (i = 0; i < n; i++) { right = i - i % 64 + (i + 1) % 64; up = (i + 64) % n
  print (i > right ? i : right) + 1, (i > right ? right : i) + 1, -1
  print (i > up ? i : up) + 1, (i > up ? up : i) + 1, -1 }'
is_metal square.mtx --blocks square.blocks --occupied 2048 --eps 1e-5 --method sign

# A ring whose gap is only a few of its level spacings is no metal.
matrix peierls 1000 1000 'for (i = 1; i < n; i++) print i + 1, i, (i % 2 ? -1 : -.98); print n, 1, -.98'
gives "$(awk 'BEGIN { for (k = 0; k < 500; k++) sum -= sqrt(1.9604 + 1.96 * cos(k * atan2(0, -1) / 250))
  printf "%.12g", sum }')" 1e-6 500 peierls.mtx --eps 1e-6

run 0 density peierls.mtx --mu .005 --eps 1e-6 --json json
near "$(value json trace_ps)" 500 1e-6

# Nor is a polymer with core states, whose many narrow gaps are each about as wide as the others.
matrix polymer 1000 1999 'for (i = 1; i <= n; i++) print i, i, (i % 40 ? 0 : -20)
  for (i = 1; i < n; i++) print i + 1, i, -1'
run 0 density polymer.mtx --occupied 500 --eps 1e-6

# A doped chain is a metal, though a band gap is near. Its finite size leaves a gap, for who wants it.
matrix doped 1200 1199 'for (i = 1; i < n; i++) print i + 1, i, (i % 2 ? -1 : -.7)'
is_metal doped.mtx --occupied 720 --eps 1e-4
run 0 density doped.mtx --occupied 720 --eps 1e-4 --any-gap

# With one occupied state among many, the filter can drop all of TC2's iterate.
matrix lone 2000 2000 'for (i = 1; i <= n; i++) print i, i, 1 + (i == 1 ? 0 : i % 5 ? i % 5 : .002)'
gives 1 1e-3 1 lone.mtx --blocks lone.blocks --eps 1e-4 --method tc2
