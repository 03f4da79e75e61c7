"""What is multiplied: .perf files, generated or shipped, and CP2K's water matrices."""

import lzma
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

EPS = "1e-6"
WATER_BLOCKS = {
    "water32-dzvp": "blocks.txt",
    "water864-szv": "blocks.txt",
    "water2048-szv": "molecules.txt",
}
REPEATS_TOKEN = 26
TYPE_CODES = {"float": 1, "double": 3, "complex double": 7}


@dataclass
class Case:
    name: str
    salvo_arguments: list[str]
    peer_arguments: list[str]
    # The peers draw random patterns of their own, so those cases compare rates, not times.
    by_rate: bool


def from_file(path: Path) -> Case:
    return Case(path.stem, ["perf", str(path)], [str(path)], by_rate=True)


def with_repeats(path: Path, repeats: int, scratch: Path) -> Case:
    """From a copy of the file, as the peers take their repeats from there."""
    lines = path.read_text().splitlines()
    tokens = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    tokens[REPEATS_TOKEN] = str(repeats)
    (scratch / path.name).write_text("".join(f"{token}\n" for token in tokens))
    return from_file(scratch / path.name)


def generated(
    path: Path, order: int, occupancy: float, sizes: Sequence[int], element: str = "double"
) -> Case:
    """Writes a .perf file for square matrices whose blocks repeat these sizes."""
    return written(path, 0, [order] * 3, occupancy, "N", sizes, element)


def overlap(path: Path, grid_columns: int, rows: int, columns: int, edge: int) -> Case:
    """The same for C^T Y, where both are full and have this shape."""
    return written(path, grid_columns, [columns, columns, rows], 1, "T", [edge], "double")


def written(
    path: Path,
    grid_columns: int,
    m_n_k: Sequence[int],
    occupancy: float,
    op_a: str,
    sizes: Sequence[int],
    element: str,
) -> Case:
    pairs = [token for size in sizes for token in (1, size)]
    tokens = [
        *(grid_columns, "F", "dbcsr_multiply"),
        *m_n_k,
        *(1 - occupancy, 1 - occupancy, 0.999999),
        *(op_a, "N", "N", "N", "N", TYPE_CODES[element]),
        *(1.0, 0.0, 0.0, 0.0),  # alpha, beta
        *[0] * 6,  # no limits
        *("F", 5),  # retain sparsity, repeats
        *[len(sizes)] * 3,
        *pairs * 3,
        *("F", 0.0, 0.0, 0.0),  # no checksum
    ]
    path.write_text("".join(f"{token}\n" for token in tokens))
    return from_file(path)


def water(folder: Path, scratch: Path) -> Case:
    """S H, from a folder with the two compressed .csr files."""
    files = [scratch / f"{folder.name}.{letter}.csr" for letter in "SH"]
    for letter, file in zip("SH", files, strict=True):
        if not file.exists():
            with lzma.open(next(folder.glob(f"{letter}.*.xz"))) as packed, file.open("wb") as out:
                shutil.copyfileobj(packed, out)
    names, blocks = [str(file) for file in files], str(folder / WATER_BLOCKS[folder.name])
    ours = ["multiply", *names, "--blocks", blocks, "--eps", EPS, "--repeat", "3"]
    return Case(folder.name, ours, [*names, blocks, EPS], by_rate=False)
