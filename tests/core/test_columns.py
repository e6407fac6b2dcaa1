"""Columns train as they come, return in their own terms, and keep their known cells."""

import threading
import tracemalloc
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import logsumexp

from mnrbm import MixedNormRBM, RBMImputer, RBMOutlierDetector, log_likelihood, plots, sample
from mnrbm.units.columns import GaussianColumns

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*are flat")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def small(n_iter=5, **settings):
    return MixedNormRBM(4, n_iter=n_iter, penalty_strength=0, random_state=0, **settings)


def imputer(n_iter=5, **settings):
    return RBMImputer(small(n_iter, persistent=False), **settings)


@given(st.lists(st.integers(-(10**9), 10**9), min_size=3, max_size=40, unique=True), st.booleans())
def test_an_encoding_is_undone(values, is_whole):
    cells = np.array(values) / (1 if is_whole else 7)
    column = GaussianColumns.describe(cells, np.ones(len(cells)))
    back = GaussianColumns.decode(GaussianColumns.encode(cells, column), column)
    assert np.allclose(back, cells, rtol=1e-9, atol=1e-9 * np.ptp(cells))


def test_a_stray_does_not_move_the_fills(rng):
    X = rng.normal(size=(500, 6))
    X[:, 0], X[1, 0], X[::5, 0] = rng.integers(0, 100, 500), 9999, np.nan
    assert np.allclose(imputer(50).fit_transform(X)[::5, 0], 50, atol=15)


def test_samples_hold_no_impossible_value(rng):
    days = pd.to_timedelta(rng.integers(0, 900, 300), "D")
    real = pd.DataFrame(
        {
            "children": rng.poisson(1.2, 300),
            "gains": (rng.random(300) < 0.12) * rng.lognormal(8, 1, 300),
            "day": pd.Timestamp("2020-01-01") + days,
            "zoned": pd.Timestamp("2020-01-01", tz="Europe/Paris") + days / 7,
            "stay": days,
            "band": pd.cut(rng.normal(size=300), 4),
        }
    )
    real["written"] = real.day.dt.strftime("%d.%m.%Y")
    made = sample(small(30).fit(real), 1000, n_steps=20, random_state=0)
    assert [dtype.kind for dtype in made.dtypes] == [dtype.kind for dtype in real.dtypes]
    assert made.band.dtype == real.band.dtype and 0.8 < np.mean(made.gains == 0) < 0.95
    for name in "children", "gains", "day", "stay", "band":
        assert made[name].between(real[name].min(), real[name].max()).all()
    assert (made.day == made.day.dt.normalize()).all() and made.zoned.dt.year.eq(2020).all()
    assert pd.to_datetime(made.written, format="%d.%m.%Y").nunique() > 300


def test_dates_that_read_both_ways_are_refused():
    with pytest.raises(ValueError, match="day may come first or second"):
        small().fit(pd.DataFrame({"day": ["01/02/2020", "03/04/2020", "05/06/2020"]}))


def test_a_value_that_was_never_seen_scores_no_better_than_a_rare_one(rng):
    letters = pd.CategoricalDtype(list("ACD"))
    X = pd.DataFrame(rng.choice(list("AC"), (400, 4), p=[0.95, 0.05])).astype(letters)
    model = small(50, visible="categorical").fit(X)
    rows = pd.DataFrame([list(word) for word in ("AAAA", "CAAA", "DAAA", "EAAA")])
    with pytest.warns(UserWarning, match="never saw"):
        likelihoods = [log_likelihood(model, rows[i : i + 1]).value for i in range(4)]
        every = model.score_samples(rows), -model.free_energy(rows), likelihoods
    assert all((np.diff(scores) < -1).all() for scores in every)
    assert model.visible_names_[:3] == ["feature 0 = A", "feature 0 = C", "feature 0 = D"]


def test_a_count_beyond_two_levels_is_still_a_number_and_is_unlikely(rng):
    X = np.column_stack([rng.random(50) < 0.3, rng.normal(size=50)])
    model, rows = small().fit(X), np.array([[1, 0.0], [2, 0.0]])
    assert model._rows(rows).states(float)[:, 0].tolist() == [1, 2]
    assert np.diff(model.score_samples(rows)) < -5


def test_the_likelihood_of_a_row_with_a_hole_sums_over_its_values(rng):
    X = pd.DataFrame({"town": rng.choice(list("abc"), 60), "income": rng.lognormal(3, 1, 60)})
    model = small(30).fit(X)

    def of(town, income):
        return log_likelihood(model, pd.DataFrame({"town": [town], "income": [income]})).value

    assert of(None, 20.0) == pytest.approx(logsumexp([of(town, 20.0) for town in "abc"]))
    assert logsumexp([of(town, np.nan) for town in "abc"]) == pytest.approx(0, abs=1e-6)


def test_imputing_changes_no_known_cell(rng):
    X = pd.DataFrame(
        {
            "id": pd.array(2**53 + np.arange(300), "Int64"),
            "latitude": rng.choice([51.5073511, 51.5073519], 300),
            "flag": pd.array(rng.random(300) < 0.5, "boolean"),
            "small": rng.normal(size=300).astype(np.float32),
        }
    )
    holed = X.mask(holes := np.eye(300, 4, dtype=bool))
    filled = imputer().fit_transform(holed)
    assert (filled.dtypes == X.dtypes).all() and filled.notna().all(axis=None)
    assert filled.mask(holes).equals(holed) and filled.id.nunique() >= 299
    assert filled.latitude.nunique() == 2


def test_every_way_to_mark_a_hole_gives_the_same_fills(rng):
    X, holes = 1 + rng.random((40, 4)), rng.random((40, 4)) < 0.2
    expected = imputer().fit_transform(np.where(holes, np.nan, X))
    for marker, holed in (
        (np.nan, np.ma.masked_array(X, holes)),
        (-1, np.where(holes, -1, X)),
        (0, sparse.csr_array(np.where(holes, 0, X))),
        (np.nan, sparse.csr_array(np.where(holes, np.nan, X))),
    ):
        assert np.allclose(imputer(missing_values=marker).fit_transform(holed), expected)
    with pytest.raises(ValueError, match="missing_values=0"):
        imputer().fit(sparse.csr_array(np.where(holes, 0, X)))


@pytest.mark.slow
def test_a_table_is_never_encoded_whole(rng):
    X = pd.DataFrame(rng.normal(size=(30_000, 5))).assign(code=rng.integers(1000, size=30_000))
    X = X.rename(columns=str).astype({"code": "category"})
    X.iloc[0, 0] = np.nan
    tracemalloc.start()
    filled = imputer(1).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert filled.notna().all(axis=None) and peak < 30_000 * 1005 * 4


def test_detectors_in_threads_leave_the_warnings_as_they_were(rng):
    X, before = rng.normal(size=(30, 3)), list(warnings.filters)
    threads = [threading.Thread(target=RBMOutlierDetector(small()).fit, args=[X]) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert warnings.filters == before


def test_the_weights_of_a_table_and_of_a_sequence_are_drawn_by_name(rng):
    table = pd.DataFrame({"town": rng.choice(list("abc"), 30), "$x$": rng.normal(size=30)})
    sequences = rng.choice(list("ACGT"), (30, 9))
    labels = []
    for X in table, sequences:
        labels.append([tick.get_text() for tick in plots.filters(small().fit(X)).get_yticklabels()])
        plt.close()
    assert labels[0] == ["town = a", "town = b", "town = c", r"\$x\$"]
    assert labels[1][:6] == [*"ACGT", "", "A"]
