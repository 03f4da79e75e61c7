"""Prints Markdown tables."""


def row(*cells: str | float | None) -> None:
    def text(cell: str | float | None) -> str:
        if cell is None or isinstance(cell, str):
            return "-" if cell is None else cell
        return f"{cell:.0f}" if cell >= 100 else f"{cell:.3g}"

    print(f"| {' | '.join(text(cell) for cell in cells)} |", flush=True)


def heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|", flush=True)
