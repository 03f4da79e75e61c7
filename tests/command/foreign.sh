#!/usr/bin/env bash
# foreign.sh SALVO: files that CP2K, BML and SciPy wrote give the values that SciPy finds.
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
cd "$scratch"
cp "$root"/tests/data/files/* .

# gives KEY VALUE WARNING ARGS...: an empty WARNING means that there is none.
gives() {
  run 0 "${@:4}" --json json
  near "$(value json "$1")" "$2" 1e-10
  if [[ $3 ]]; then grep -qF -- "$3" err; else [[ ! -s err ]]; fi ||
    fail "salvo ${*:4} was to warn of: ${3:-nothing}"
}

gives trace_ph -0.653956002352 '' density kpoint-H.csr kpoint-S.csr --occupied 2
gives entropy 0.5624135261710579 '' density kpoint-H.csr kpoint-S.csr --occupied 2.25 --temperature 0.02
awk '$1 <= $2' kpoint-H.csr >upper-H.csr
run 0 convert kpoint-S.csr upper-S.binary.csr --symmetry symmetric
[[ $(wc -c <upper-S.binary.csr) == 320 ]] || fail "S is not ten records of 32 bytes"
gives trace_ph -0.653956002352 '' density upper-H.csr upper-S.binary.csr --occupied 2
run 0 convert kpoint-H.csr copy.csr
cmp kpoint-H.csr copy.csr || fail "complex text differs from CP2K's"

gives frobenius 2.573907535247 '' info three-percents.mtx
gives frobenius 4.242640687119 '' info skew-with-diagonal.mtx

gives frobenius 4.3640287174e-05 'the rest of 4 x 4 is taken as empty' \
  info empty-end.csr --blocks empty-end-blocks.txt
grep -q '^matrix  *4 x 4 .* general' out || fail "empty-end.csr is not 4 x 4 and general"

gives frobenius 6.1717853781e-05 'assumed to be half of a symmetric matrix' info triangular.csr
gives frobenius 6.1717853781e-05 '' info triangular.csr --symmetry symmetric
gives frobenius 4.3641123966e-05 '' info triangular.csr --symmetry general
gives trace 1.9267765072e-15 '' multiply triangular.csr triangular.csr --symmetry general
run 2 info triangular.csr --symmetry upper

gives trace_ph -3.150420836481 '' density orthonormal-H.mtx --occupied 3
near "$(value json trace_ps)" 3 1e-12
run 2 density --occupied 3
