"""Joins the ranks' statistics into one report, as the command's JSON does."""

from collections.abc import Callable, Iterable
from typing import Any

from . import _core

# The other figures are summed.
_LARGEST = {"kernel_seconds", "profiler_bytes", "multiplies", "reductions", "timers", "memory"}


def _merge(parts: list[Any], reduce: Callable[[Iterable[Any]], Any]) -> Any:
    if not isinstance(parts[0], dict):
        return reduce(parts)
    keys = dict.fromkeys(key for part in parts for key in part)
    return {key: _merge([part[key] for part in parts if key in part], reduce) for key in keys}


def combine(ranks: list[dict[str, Any]]) -> dict[str, Any]:
    report = {"version": _core.version(), "backend": ranks[0]["backend"], "ranks": len(ranks)}
    for key in ranks[0]:
        if key != "backend":
            report[key] = _merge([rank[key] for rank in ranks], max if key in _LARGEST else sum)
    report["flop_max_rank"] = max(rank["flop"] for rank in ranks)
    report["timers"] = {name: timer for name, timer in report["timers"].items() if timer["calls"]}
    return report
