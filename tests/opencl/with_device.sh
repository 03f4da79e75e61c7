#!/usr/bin/env bash
# with_device.sh SALVO COMMAND...: runs the command, unless there is no usable OpenCL device.
set -euo pipefail
devices=$("$1" devices)
shift
grep -q '^opencl [0-9].*, usable' <<<"$devices" && exec "$@"
echo "skipped: $(grep '^opencl' <<<"$devices")"
exit 77
