"""Filling holes and finding outliers, on tables whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import KNNImputer
from sklearn.metrics import roc_auc_score

from mnrbm import MixedNormRBM, RBMImputer, RBMOutlierDetector

rng = np.random.default_rng(0)
CAUSE = rng.normal(size=300)
WHOLE = pd.DataFrame(CAUSE[:, None] + 0.4 * rng.normal(size=(300, 4)), columns=list("abcd"))
WHOLE = WHOLE.assign(
    side=pd.Categorical(np.where(CAUSE > 0, "up", "down")), bit=rng.integers(0, 2, 300)
).set_axis(range(500, 800))
HOLES = (rng.random(WHOLE.shape) < 0.2) & (WHOLE.columns != "bit")
HOLED = WHOLE.mask(HOLES)
LAYER = MixedNormRBM(150, penalty_strength=0, persistent=False, n_iter=150)


@pytest.fixture(scope="module")
def imputer():
    return RBMImputer(LAYER, random_state=0).fit(HOLED)


@pytest.fixture(scope="module")
def detector():
    return RBMOutlierDetector(LAYER, contamination=0.05, random_state=0).fit(HOLED)


def test_holes_are_filled_well_and_known_cells_are_left_alone(imputer):
    filled = imputer.transform(HOLED)
    pd.testing.assert_frame_equal(filled.mask(HOLES), HOLED)
    ours, rival = filled.iloc[:, :4], KNNImputer().fit_transform(HOLED.iloc[:, :4])
    errors = [np.square(guess - WHOLE.iloc[:, :4]).to_numpy().mean() for guess in (ours, rival)]
    assert errors[0] < errors[1]
    assert (filled.side == WHOLE.side)[HOLES[:, 4]].mean() > 0.8


def test_a_row_is_filled_alike_alone_or_among_others_and_as_an_array(imputer):
    pd.testing.assert_frame_equal(imputer.transform(HOLED[:3]), imputer.transform(HOLED)[:3])
    from_array = clone(imputer).fit_transform(HOLED.to_numpy())
    assert from_array[:, 4].tolist() == imputer.transform(HOLED).side.tolist()


def test_draws_differ_in_the_holes_alone_and_spread_as_the_truth_does(imputer):
    draws = imputer.draw(HOLED, 10, n_steps=30, random_state=0)
    for draw in draws:
        pd.testing.assert_frame_equal(draw.mask(HOLES), HOLED)
    values = np.array([draw.a[HOLES[:, 0]] for draw in draws])
    missed = np.std(values.mean(axis=0) - WHOLE.a[HOLES[:, 0]])
    assert values.std(axis=0).mean() == pytest.approx(missed, rel=0.35)


@pytest.mark.filterwarnings("ignore:.*never saw")
@pytest.mark.parametrize("column", ["a", "d", "bit"])
def test_a_spike_is_found_and_blamed_on_its_column(detector, column):
    spoilt = WHOLE.assign(**{column: WHOLE[column] + 20 * WHOLE[column].std()})
    scores = detector.score_samples(pd.concat([WHOLE, spoilt]))
    assert roc_auc_score([1] * 300 + [0] * 300, scores) > 0.99
    assert (detector.blame(spoilt[:20]).idxmax(axis=1) == column).all()


@pytest.mark.filterwarnings("ignore:.*never saw")
def test_ordinary_cells_that_do_not_go_together_and_new_categories(detector):
    row = WHOLE[:1].assign(a=1.5, b=1.5, c=1.5, d=1.5, side="up")
    odd = pd.concat([row, row.assign(c=-1.5), row.assign(side="sideways")])
    assert detector.predict(odd).tolist() == [1, -1, -1]
    assert detector.blame(odd).idxmax(axis=1).tolist()[1:] == ["c", "side"]
    assert (detector.predict(HOLED) == -1).sum() == 15
    assert (detector.blame(HOLED[:30]).to_numpy()[HOLES[:30]] == 0).all()
