#!/usr/bin/env python3
"""Draws the rates of `compare.py --suites edges` as an SVG image, on standard output."""

import argparse
import csv
import math
from pathlib import Path

WIDTH, HEIGHT = 720, 340
LEFT, RIGHT, TOP, BOTTOM = 48, 660, 36, 296
SERIES = {"salvo": ("salvo", "#0b62a4"), "dbm": ("DBM", "#c2571a"), "dbcsr": ("DBCSR", "#5a5a5a")}


def label(x: float, y: float, text: str, anchor: str, colour: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def draw(rows: list[dict[str, str]]) -> list[str]:
    last_edge = max(int(row["edge"]) for row in rows)
    top_rate = 10 * math.ceil(max(float(row[key] or 0) for row in rows for key in SERIES) / 10)

    def x_of(edge: float) -> float:
        return LEFT + (RIGHT - LEFT) * edge / last_edge

    def y_of(rate: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * rate / top_rate

    shapes = [
        label(LEFT, TOP - 14, "GFLOP/s on one thread, 20 % of the blocks present", "start"),
        label((LEFT + RIGHT) / 2, HEIGHT - 8, "block edge", "middle"),
    ]
    for rate in range(0, top_rate + 1, 10):
        shapes.append(f'<path d="M{LEFT} {y_of(rate):.0f}H{RIGHT}" stroke="#ddd"/>')
        shapes.append(label(LEFT - 8, y_of(rate) + 4, str(rate), "end"))
    shapes += [label(x_of(e), BOTTOM + 18, str(e), "middle") for e in range(0, last_edge + 1, 16)]
    ends = []
    for key, (name, colour) in SERIES.items():
        points = [(x_of(int(row["edge"])), y_of(float(row[key]))) for row in rows if row[key]]
        path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        shapes.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        ends += [(y, name, colour) for _, y in points[-1:]]
    lowest = -math.inf
    for y, name, colour in sorted(ends):
        lowest = max(y + 4, lowest + 15)
        shapes.append(label(RIGHT + 6, lowest, name, "start", colour))
    return shapes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    with parser.parse_args().csv.open(newline="") as file:
        rows = list(csv.DictReader(file))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"', end=" ")
    print('font-family="sans-serif" font-size="13">')
    print('<rect width="100%" height="100%" fill="white"/>', *draw(rows), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
