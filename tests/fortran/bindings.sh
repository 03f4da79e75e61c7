#!/usr/bin/env bash
# bindings.sh ROOT LIBRARY CC FC: the Fortran library calls every function of salvo.h, and each of its
# structs has the fields of the header's, at the same offsets and of the same sizes.
set -euo pipefail
root=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

diff <("$root/tests/linking/declared.sh") \
  <(nm --dynamic --undefined-only "$2" | awk '$2 ~ /^salvo_/ { print $2 }' | sort)

# Both programs are made from the header, so a field that Fortran lacks does not compile.
"$3" -E -P "$root/include/salvo.h" | tr '\n' ' ' | grep -oE 'typedef struct salvo_[a-z_]+ \{[^}]*\}' |
  sed -E 's/\(\*([a-z_]+)\)\([^)]*\)/\1/; s/\[[0-9]+\]//g; s/^typedef struct salvo_([a-z_]+) \{/\1;/' |
  awk -F '[;,]' '{ for (i = 2; i < NF; i++) { n = split($i, words, /[ *]+/); print $1, words[n] } }' >fields
(($(wc -l <fields) > 100))

awk 'BEGIN { print "#include <salvo.h>\n#include <stdio.h>\nint main(void) {" }
  { printf "printf(\"%s %%zu %%zu %%zu\\n\", sizeof(salvo_%s), offsetof(salvo_%s, %s), sizeof ((salvo_%s *)0)->%s);\n",
      $0, $1, $1, $2, $1, $2 }
  END { print "}" }' fields >layout.c
awk 'BEGIN { print "use salvo_c_types" }
  { printf "block\ntype(c_%s) :: x\nprint \"(a, 3(1x, i0))\", \"%s\", c_sizeof(x), &\n", $1, $0
    printf "loc(x%%%s) - loc(x), c_sizeof(x%%%s)\nend block\n", $2, $2 }
  END { print "end" }' fields >layout.f90
"$3" -I "$root/include" layout.c -o in_c
"$4" "$root/src/fortran/c_types.f90" layout.f90 -o in_fortran
diff <(./in_c) <(./in_fortran)
./in_fortran | wc -l
