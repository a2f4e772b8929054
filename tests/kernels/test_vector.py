import numba
import numpy as np
import pytest

from loglinear.kernels.simd import exp, load, store


@pytest.mark.parametrize(("dtype", "lowest"), [(np.float32, -79), (np.float64, -699)])
def test_the_vector_exponential_is_right_to_the_last_places(dtype, lowest):
    @numba.njit
    def exponentials(x, out):
        for at in range(0, len(x), 8):
            store(out, at, exp(load(x, at)))

    x = np.append(np.linspace(lowest, 0, 7999), -np.inf).astype(dtype)
    exponentials(x, out := np.empty_like(x))
    np.testing.assert_allclose(out, np.exp(x.astype(float)), rtol=3 * np.finfo(dtype).eps)
