#!/usr/bin/env bash
# snippets.sh FOLDER: writes the manual's C, Fortran, CMake and shell code there, as PAGE.N.c, PAGE.N.f90,
# PAGE.N.cmake and PAGE.N.sh, with N counting each page's blocks of one language.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
for page in "$root"/README.md "$root"/docs/*.md; do
  awk -v stem="$1/$(basename "$page" .md)" '
    BEGIN { suffix["```c"] = "c"; suffix["```fortran"] = "f90"; suffix["```cmake"] = "cmake"; suffix["```sh"] = "sh" }
    /^```/ { file = $0 in suffix ? stem "." ++count[$0] "." suffix[$0] : ""; next }
    file { print >file }' "$page"
done
