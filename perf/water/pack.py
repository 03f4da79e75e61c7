#!/usr/bin/env python3
"""pack.py CELL.npz OUTPUT.tar.xz: packs the blocks of S and H for salvo-water. See README.md."""

import io
import lzma
import math
import struct
import sys
import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

EDGE = 23
ELEMENTS = EDGE * EDGE
SZV = (0, 2, 3, 4, 13, 18)
MOST_SHIFT = 9


def array_bytes(archive: zipfile.ZipFile, name: str) -> bytes:
    data = archive.read(f"{name}.npy")
    header_end = 10 + int.from_bytes(data[8:10], "little")
    assert b"'fortran_order': False" in data[:header_end]
    return data[header_end:]


def read_blocks(archive: zipfile.ZipFile, name: str) -> list[list[int]]:
    """Row-major blocks, in units of 2^-29."""
    data = array_bytes(archive, name)
    count = len(data) // 4
    planes = (data[i * count : (i + 1) * count] for i in range(4))
    zigzag = (a | b << 8 | c << 16 | d << 24 for a, b, c, d in zip(*planes, strict=True))
    values = [(z >> 1) ^ -(z & 1) for z in zigzag]
    return [values[i : i + ELEMENTS] for i in range(0, count, ELEMENTS)]


def shift_of(block: list[int]) -> int:
    """Small blocks keep a finer step, since the filter goes by their norms."""
    step = math.hypot(*block) / EDGE / 4
    return min(MOST_SHIFT, int(math.log2(max(step, 1))))


def varints(numbers: Iterable[int]) -> bytes:
    out = bytearray()
    for number in numbers:
        zigzag = 2 * number if number >= 0 else -2 * number - 1
        while zigzag >= 128:
            out.append(zigzag & 127 | 128)
            zigzag >>= 7
        out.append(zigzag)
    return bytes(out)


def pack(archive: zipfile.ZipFile) -> bytes:
    pairs = list(struct.iter_unpack("5b", array_bytes(archive, "pairs")))
    s, h = read_blocks(archive, "S"), read_blocks(archive, "H")
    # Numbers of like size compress better side by side.
    order = sorted(range(len(pairs)), key=lambda b: math.hypot(*s[b]))
    out = varints([len(pairs)]) + varints(number for b in order for number in pairs[b])
    for matrix in s, h:
        blocks = [(matrix[b], shift_of(matrix[b])) for b in order]
        out += varints(shift for _, shift in blocks)
        for col in range(EDGE):
            for row in range(EDGE):
                exact = row in SZV and col in SZV
                out += varints(
                    round(block[row * EDGE + col] / (1 if exact else 1 << shift))
                    for block, shift in blocks
                )
    return out


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with zipfile.ZipFile(sys.argv[1]) as archive:
        data = pack(archive)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        member = tarfile.TarInfo("water.cell")
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))
    options = {"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "lc": 4, "pb": 0}
    Path(sys.argv[2]).write_bytes(lzma.compress(buffer.getvalue(), filters=[options]))


if __name__ == "__main__":
    main()
