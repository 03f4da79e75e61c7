"""A picture of a matrix's blocks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array
from ._blocks import Axis, Blocks
from ._context import Context

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Beyond this many blocks along an axis, a cell shows the largest of several.
_MOST_CELLS = 512

# The colours reach so far below the largest norm, unless the caller sets a range.
_CONTRAST = 1e-12

_EMPTY = -1.0


def _cells(axis: Axis) -> tuple[Array, Array]:
    """Each block's cell, and the cells' edges in elements."""
    count = axis.sizes.size
    cells = min(count, _MOST_CELLS)
    cell = np.arange(count) * cells // max(count, 1)
    widths = np.bincount(cell, axis.sizes, cells)
    return cell, np.concatenate([[0], np.cumsum(widths)]) - 0.5


class Picture:
    def __init__(self, blocks: Blocks, norms: Array, mirrors: bool) -> None:
        """`norms` has a row for each block: its row, its column and its norm."""
        (row_cell, self.y), (col_cell, self.x) = _cells(blocks.rows), _cells(blocks.cols)
        self.norms = np.full((self.y.size - 1, self.x.size - 1), _EMPTY)
        where = row_cell[norms[:, 0].astype(int)], col_cell[norms[:, 1].astype(int)]
        np.maximum.at(self.norms, where, np.nan_to_num(norms[:, 2], nan=np.inf, posinf=np.inf))
        if mirrors:
            self.norms = np.maximum(self.norms, self.norms.T)

    def join(self, context: Context) -> None:
        """Adds the other ranks' blocks."""
        filled = np.flatnonzero(self.norms != _EMPTY)
        where, norms = (context._concatenate(x) for x in (filled, self.norms.flat[filled]))
        np.maximum.at(self.norms.reshape(-1), where, norms)

    def draw(self, ax: Axes | None, title: str | None, style: dict[str, Any]) -> Axes:
        try:
            from matplotlib import colors, pyplot
        except ImportError as error:
            error.add_note("spy() needs Matplotlib, which salvo's extra `plot` installs")
            raise
        if ax is None:
            ax = pyplot.subplots(layout="constrained")[1]
        seen = self.norms[(self.norms > 0) & np.isfinite(self.norms)]
        most = seen.max() if seen.size else 1.0
        least = min(max(seen.min(initial=most), most * _CONTRAST), most / 10)
        scale = colors.LogNorm(style.pop("vmin", least), style.pop("vmax", most), clip=True)
        # A logarithm would hide the blocks of zeros, and those with a NaN.
        limits = np.finfo(float)
        shown = np.ma.array(self.norms.clip(limits.tiny, 2 * most), mask=self.norms == _EMPTY)
        if shown.size:
            style = {"norm": scale, "cmap": "viridis_r", "rasterized": True, **style}
            mesh = ax.pcolormesh(self.x, self.y, shown, **style)
            ax.figure.colorbar(mesh, ax=ax, label="norm of the block")
            ax.set(xlim=self.x[[0, -1]], ylim=self.y[[-1, 0]], aspect="equal")
        if title:
            ax.set_title(title)
        return ax
