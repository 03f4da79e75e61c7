#!/usr/bin/env bash
# isolated.sh COMMAND...: runs it with a TMPDIR of its own. Open MPI jobs that share one can fail to
# start, as one removes the folder that another is making.
set -euo pipefail
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
"$@"
