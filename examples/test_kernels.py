"""Three kernels, checked against NumPy. Run it with `pytest examples`.

`check` runs a kernel under the checker, so a race or a bad index fails the test even where the numbers come out right.
"""

from pathlib import Path

import numpy as np
import pytest

import spirkit

HERE = Path(__file__).parent


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def softmax():
    return spirkit.Kernel(HERE / "softmax.wgsl")


@pytest.mark.parametrize("columns", [1, 63, 200])
def test_softmax(softmax, random, columns):
    x = random.normal(scale=30, size=(5, columns)).astype(np.float32)
    y = np.empty_like(x)

    softmax.check(groups=len(x), columns=columns, x=x, y=y)

    powers = np.exp(x - x.max(axis=1, keepdims=True))
    np.testing.assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), rtol=1e-4, atol=1e-30)


def test_quantised_product(random):
    rows, columns, blocks = 3, 10, 2
    levels = random.integers(16, size=(columns, blocks, 32), dtype=np.uint8)
    # Fields meet the members of `Block` by name.
    weights = np.empty((columns, blocks), [("scale", np.float32), ("levels", np.uint32, 4)])
    weights["scale"] = random.normal(size=weights.shape)
    weights["levels"] = (levels[..., 0::2] | levels[..., 1::2] << 4).view(np.uint32)
    x = random.normal(size=(rows, blocks * 32)).astype(np.float16)
    y = np.empty((rows, columns), np.float32)

    # With no `groups`, there are as many as cover the arrays.
    kernel = spirkit.Kernel(HERE / "quantised-product.wgsl")
    kernel.check(size={"rows": rows, "columns": columns, "blocks": blocks}, weights=weights, x=x, y=y)

    dense = (weights["scale"][..., None] * (levels - 8.0)).reshape(columns, -1)
    np.testing.assert_allclose(y, x.astype(np.float64) @ dense.T, atol=1e-3)


def test_sort(random):
    unsorted = random.integers(2**32, size=1024, dtype=np.uint32)
    # An array of spirkit's own is not copied for each of the 55 passes.
    keys = spirkit.array(unsorted)

    step = spirkit.Kernel(HERE / "bitonic-sort.wgsl")
    for span in range(1, 11):
        for distance in reversed(range(span)):
            step.check(groups=len(keys) // 64, stage={"span": 2**span, "distance": 2**distance}, keys=keys)

    np.testing.assert_array_equal(keys, np.sort(unsorted))
