#!/usr/bin/env bash
# with_launcher.sh LAUNCHER... -- COMMAND...: runs the command once, with the launcher in $MPI_LAUNCHER.
set -euo pipefail
launcher=()
while [[ $1 != -- ]]; do launcher+=("$1") && shift; done
MPI_LAUNCHER=$(printf '%q ' "${launcher[@]}") exec "${@:2}"
