"""Lets salvo and the peers take turns on a case, so that a machine whose speed drifts treats them
alike. Each figure is the median of the turns, each of which is the median of its repeats."""

from dataclasses import dataclass
from statistics import median

from bench.cases import Case
from bench.programs import PEERS, Layout, Outcome, run_peer, run_salvo


@dataclass
class Standing:
    speed: float  # GFLOP/s, or multiplications a second
    peak_megabytes: float


# By program. A peer that ran out of time is missing.
Standings = dict[str, Standing]


def standing_of(case: Case, outcomes: list[Outcome]) -> Standing:
    figures = [outcome.figures for outcome in outcomes]
    speed = median(f["gflops"] if case.by_rate else 1 / f["seconds"] for f in figures)
    return Standing(speed, max(outcome.peak_megabytes for outcome in outcomes))


def race(
    case: Case, layouts: list[Layout], turns: int, timeout: float, peer_turns: int
) -> dict[Layout, Standings]:
    """The peers, which can be very slow, may take fewer turns. Theirs are then the middle ones."""
    outcomes: dict[Layout, dict[str, list[Outcome]]] = {layout: {} for layout in layouts}
    first = (turns - peer_turns) // 2
    for turn in range(turns):
        for layout, found in outcomes.items():
            found.setdefault("salvo", []).append(run_salvo(case, layout))
            for peer in PEERS:
                is_due = first <= turn < first + peer_turns and (turn == first or peer in found)
                if is_due and (outcome := run_peer(peer, case, layout, timeout)):
                    found.setdefault(peer, []).append(outcome)
    return {
        layout: {program: standing_of(case, runs) for program, runs in found.items()}
        for layout, found in outcomes.items()
    }


def lead(standings: Standings) -> float | None:
    """How many times faster salvo is than the faster peer."""
    speeds = [standings[peer].speed for peer in PEERS if peer in standings]
    return standings["salvo"].speed / max(speeds) if speeds else None
