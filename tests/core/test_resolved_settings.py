"""A model keeps the settings that its fit really used."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from mnrbm import DBM, DBNClassifier, DBNRegressor, DeepAutoencoder, MixedNormRBM, load, save

rng = np.random.default_rng(0)
FLAGS, WIDE, LABELS = rng.random((60, 7)) < 0.6, rng.random((60, 1200)) < 0.5, np.arange(60) % 2
TABLE = pd.DataFrame({"town": rng.choice(list("abc"), 60), "height": rng.normal(size=60)})
BRIEF = MixedNormRBM(n_iter=2)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # such short fits learn little


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (MixedNormRBM(3, batch_size=2), FLAGS),
        (MixedNormRBM(3, n_iter=2), WIDE),
        (MixedNormRBM(3, persistent=True, batch_size=2), FLAGS),
        (MixedNormRBM(3, batch_size=2), TABLE),
        (DBNClassifier(rbm=BRIEF, n_top_iter=0, n_iter_no_change=2), TABLE),
        (DBNRegressor(rbm=BRIEF, solver="adam", n_iter_no_change=2), FLAGS),
        (DBM(rbm=BRIEF, n_iter=2), FLAGS),
        (DeepAutoencoder(rbm=BRIEF, n_iter=2), FLAGS),
    ],
)
def test_giving_the_resolved_settings_gives_the_same_model(model, X, tmp_path):
    fitted = clone(model).set_params(random_state=0).fit(X, LABELS)
    used = fitted.resolved_params()
    assert [name for name, value in used.items() if value == "auto"] in (
        [],
        ["input_range", "engine"],
    )
    assert used["n_iter"] is not None
    assert clone(model).set_params(**used).fit(X, LABELS).history_ == fitted.history_
    save(fitted, tmp_path / "model")
    kept = load(tmp_path / "model").resolved_params()
    assert kept | {"rbm": None} == used | {"rbm": None}


def test_the_settings_are_those_of_the_fit_and_not_of_a_later_change():
    rbm = MixedNormRBM(3, n_iter=1, persistent=False).fit(WIDE).set_params(learning_rate=7)
    assert 0.05 < rbm.resolved_params()["learning_rate"] < 0.1  # lowered for such wide input


def test_a_layer_that_adam_trains_says_so():
    layer = DBM((3, 2), rbm=MixedNormRBM(batch_size=2), n_iter=0).fit(FLAGS).rbms_[0]
    used = layer.resolved_params()
    assert (used["learning_rate"], used["learning_rate_schedule"]) == (3e-3, "cosine")
    assert used["n_iter"] == 50
