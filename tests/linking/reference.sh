#!/usr/bin/env bash
# The manual names every function of salvo.h, every environment variable and every build option, and
# gives each Fortran subroutine the arguments that it has.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
cd "$root"

# shellcheck disable=SC2016 # the backticks are Markdown's
rows=$(sed -n 's/^| `\(salvo_[a-z_]*\)` |.*| \(.*\) |$/\1 \2/p' docs/api.md | tr -d '`[],')
status=0
complain() {
  echo "$1" >&2
  status=1
}

for name in $(tests/linking/declared.sh); do
  grep -q "^$name " <<<"$rows" || complain "docs/api.md lacks $name"
done

variables=$(grep -ohE '\{"SALVO_[A-Z_]+", (read|check)_' src/base/settings.c | cut -d '"' -f 2)
options=$(grep -E '^(option\(|set\(.* CACHE )' CMakeLists.txt | grep -oE 'SALVO_[A-Z_]+')
for name in $variables $options; do
  grep -q "\`$name\`" docs/settings.md || complain "docs/settings.md lacks $name"
done

# A generic's specific subroutine has its name without the prefix.
subroutines=$(cat src/fortran/*.f90 src/fortran/*.f90.in | sed -e ':a' -e '/&$/{N;s/&\n *//;ba}' |
  sed -n 's/^  subroutine \([a-z_]*\)(\(.*\))$/\1 \2/p' | sed 's/, stat$//' | tr -d ,)
checked=0
while read -r name arguments; do
  found=$(grep -E "^($name|${name#salvo_matrix_}) " <<<"${subroutines/$'\n'create /$'\n'salvo_context_create }" |
    sort -r | sed -n 1p) || continue
  [[ ${found#* } == "$arguments" ]] || complain "docs/api.md has $name($arguments), not (${found#* })"
  checked=$((checked + 1))
done <<<"$rows"
((checked > 60)) || complain "only $checked subroutines were found"
exit $status
