import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from palrnn.kernels.simd import add_product, aligned_zeros, padded, set_product


@njit
def both_products(fresh, summed, left, right):
    set_product(fresh, left, right)
    add_product(summed, left, right)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(rows=st.integers(2, 40), terms=st.integers(2, 40), columns=st.integers(1, 90))
def test_products_of_any_size_match_numpy_and_stay_in_their_rows(dtype, rows, terms, columns):
    rng, width = np.random.default_rng(rows), padded(columns, dtype)
    left = rng.integers(-9, 9, (terms, rows + 1)).astype(dtype)[:, :rows].T
    right = rng.integers(-9, 9, (terms, width)).astype(dtype)
    fresh, summed = np.ones((2, rows + 1, width), dtype)
    both_products(fresh, summed, left, right)
    assert np.array_equal(fresh, np.vstack([left @ right, np.ones(width)]))
    assert np.array_equal(summed, np.vstack([left @ right + 1, np.ones(width)]))


def test_arrays_start_on_a_cache_line():
    assert all(aligned_zeros(size, 3).ctypes.data % 64 == 0 for size in range(1, 20))
