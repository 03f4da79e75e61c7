#!/usr/bin/env bash
# Prints the functions that salvo.h declares, sorted.
set -euo pipefail
tr '\n' ' ' <"$(dirname "$0")/../../include/salvo.h" | grep -oE 'SALVO_API [a-z_ ]+[ *]salvo_[a-z_]+\(' |
  grep -oE 'salvo_[a-z_]+\(' | tr -d '(' | sort
