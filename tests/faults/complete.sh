#!/usr/bin/env bash
# Checks that the tests of faults reach every public function, and every use of the heap.
# Usage: complete.sh ARCHIVE
set -euo pipefail
here=$(dirname "$0")
status=0

functions=$("$here/../linking/declared.sh")
for function in $functions; do
  if ! grep -qE "\b$function\(" "$here/calls.c"; then
    echo "calls.c has no row that calls $function"
    status=1
  fi
done

symbols=$(nm --undefined-only "$1")
others='realloc|reallocarray|aligned_alloc|posix_memalign|strn?dup|getline|getdelim|v?asprintf'
if grep -E " U _*($others)(_chk)?$" <<<"$symbols"; then
  echo "the library takes memory in a way that refusal.c cannot refuse"
  status=1
fi
exit $status
