#!/usr/bin/env bash
# exports.sh HEADER SHARED STATIC: both libraries export the header's functions and nothing else.
set -euo pipefail
declared=$(tr '\n' ' ' <"$1" | grep -oE 'SALVO_API [a-z_ ]+[ *]salvo_[a-z_]+\(' |
  grep -oE 'salvo_[a-z_]+\(' | tr -d '(' | sort)
[[ -n $declared ]]
exported() {
  nm --defined-only --extern-only "$@" | awk 'NF == 3 && $3 !~ /^(__|\.)/ { print $3 }' | sort
}
diff <(echo "$declared") <(exported --dynamic "$2")
diff <(echo "$declared") <(exported "$3")
