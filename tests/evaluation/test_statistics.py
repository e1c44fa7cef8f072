import numpy as np
import pandas as pd
import pytest

from stresskit.evaluation import statistics


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    values = (rng.standard_normal((80, 4)) @ rng.standard_normal((4, 4))).round(1)
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def test_statistics_agree_with_pandas_over_gaps_and_ties(gappy):
    frame = pd.DataFrame(gappy)
    assert statistics.correlation_matrix(gappy) == pytest.approx(frame.corr().to_numpy())
    assert statistics.quantiles_of(gappy, [0, 0.3, 1]) == pytest.approx(
        frame.quantile([0, 0.3, 1]).to_numpy()
    )
    assert statistics.ranks(gappy) == pytest.approx(
        ((frame.rank() - 0.5) / frame.count()).to_numpy(), nan_ok=True
    )
    lagged = [frame[column].autocorr() for column in frame]
    assert statistics.correlate_columns(gappy[1:], gappy[:-1]) == pytest.approx(lagged)


def test_a_constant_or_empty_column_has_no_correlation(gappy):
    gappy[:, 0], gappy[:, 1] = 0.3, np.nan
    assert np.isnan(statistics.correlation_matrix(gappy)[:2]).all()
    assert np.isnan(statistics.correlate_columns(gappy, gappy)).tolist() == [True, True, False, False]
