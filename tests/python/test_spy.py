import io

import numpy as np
import pytest
from hypothesis import given, settings
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import sparse

from models import models
from salvo import Matrix


def mesh_of(matrix, **style):
    ax = Figure().subplots()
    assert matrix.spy(ax, **style) is ax
    return ax.collections[0]


@settings(max_examples=25)
@given(models())
def test_each_block_is_drawn_to_scale_with_its_norm(context, model):
    if not model.array.size:
        return
    mesh = mesh_of(model.matrix(context))
    norms = model.block_norms(model.array.astype(complex))
    np.testing.assert_allclose(mesh.get_array().filled(0), norms, rtol=1e-14)
    corners = mesh.get_coordinates()
    assert np.diff(corners[:, 0, 1]).tolist() == model.rows
    assert np.diff(corners[0, :, 0]).tolist() == model.cols
    assert mesh.axes.yaxis_inverted()


def test_a_large_matrix_is_drawn_in_few_cells(context):
    array = sparse.diags_array(np.arange(1.0, 51201), format="csr")
    cells = mesh_of(Matrix.from_scipy(array, 1, context=context)).get_array()
    np.testing.assert_array_equal(cells.filled(0), np.diag(np.arange(100, 51201, 100)))


@pytest.mark.parametrize("diagonal", [[1e-200, 1e200], [np.nan, 1], [np.inf], [0], []])
def test_extreme_blocks_show(context, diagonal):
    ax = Matrix.diagonal_of(diagonal, 1, name="D", context=context).spy()
    ax.figure.savefig(io.BytesIO(), format="png", dpi=20)
    assert ax.get_title() == "D"
    assert sum(mesh.get_array().count() for mesh in ax.collections) == len(diagonal)
    pyplot.close(ax.figure)


def test_the_style(context):
    mesh = mesh_of(Matrix.identity(block_sizes=[1], context=context), cmap="gray", vmin=1e-3)
    assert (mesh.cmap.name, mesh.norm.vmin) == ("gray", 1e-3)
