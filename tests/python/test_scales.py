"""Targets in very large or very small units."""

import numpy as np
import pandas as pd
import pytest
import ufm

Y = np.random.default_rng(0).integers(-400, 400, (40, 3)) / 8


@pytest.mark.parametrize("scale", [1e-6, 1e4])
def test_the_default_c_covers_each_transform(scale):
    eigenvalues = [1, *np.linalg.eigvalsh(np.cov(Y.T * scale, bias=True))]
    swept = ufm.sweep(Y * scale, d=4, transform=["none", "whiten"], steps=0)
    for c in swept["c"], ufm.theory(Y * scale)["c"]:
        assert c.min() < min(eigenvalues) and c.max() > max(eigenvalues)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scale_is_never_mistaken_for_constancy(scale, tmp_path):
    table = np.column_stack([Y * scale, np.full(len(Y), 14.62)])
    pd.DataFrame(table).to_csv(tmp_path / "y.csv", header=False, index=False)
    with pytest.warns(ufm.DataWarning, match="column '3' is constant"):
        results = ufm.sweep(tmp_path / "y.csv", d=8)
    assert set(results["verdict"]) == {"pass"}
    assert results["rank"][0] == 3


def test_both_scales_together_under_normalize():
    results = ufm.sweep(Y * [1e-9, 1, 1e9], d=8, c=[1e-3, 0.1], transform="normalize")
    assert set(results["verdict"]) == {"pass"}
    assert list(results["rank"]) == [3, 3]
    assert results["mse"] == pytest.approx(results["c"] * np.var(Y[:, 2] * 1e9), rel=1e-5)
