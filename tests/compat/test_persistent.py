"""Persistent chains as the first release trained and stored them. Never make the files again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mnrbm import DBNClassifier, MixedNormRBM, fit_resumable, load
from mnrbm.experiments import run_study

FIXTURES = Path(__file__).parent.parent / "fixtures"
X, y = np.arange(240).reshape(40, 6) % 7 / 6, np.arange(40) % 2
EARLIER = {"learning_rate": 0.1, "momentum": 0.9, "warmup_momentum": 0.5, "weight_decay": 2e-4}
EARLIER |= {"n_gibbs_steps": 1, "jumps": False, "learning_rate_schedule": "constant"}

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")


def rbm(**more):
    return MixedNormRBM(4, persistent=True, n_iter=6, batch_size=10, random_state=0, **more)


def is_released(model):
    released = load(FIXTURES / "v1-persistent.npz")
    return np.allclose(model.components_, released.components_, atol=1e-6)


def test_the_upgrade_step_and_a_stored_models_settings_keep_the_released_result():
    assert is_released(rbm(**EARLIER, visible="binary").fit(X))
    assert is_released(load(FIXTURES / "v1-persistent.npz").fit(X))
    assert not is_released(rbm().fit(X))


def test_a_checkpoint_ends_as_it_began(tmp_path):
    path = shutil.copy(FIXTURES / "v1-persistent-checkpoint.npz", tmp_path)
    with pytest.raises(ValueError, match="other settings"):
        fit_resumable(rbm(group_size=2), X, None, path)
    for _ in range(2):
        with pytest.warns(UserWarning, match="begun with the paper's recipe"):
            assert is_released(fit_resumable(rbm(), X, None, path))
    assert is_released(fit_resumable(rbm(**EARLIER), X, None, path))


def test_a_study_ends_as_it_began(tmp_path):
    stored = FIXTURES / "v1-persistent-result.json"
    path = shutil.copy(stored, tmp_path / "study_d_net_seed0.json")
    net = DBNClassifier((4,), rbm=rbm(), n_iter=1)
    with pytest.warns(UserWarning, match="begun with the paper's recipe"):
        results = run_study({"net": net}, {"d": (X, y, X, y)}, [0, 1], out=tmp_path)
    assert [row["estimator"]["rbm"]["momentum"] for row in results.settings] == [0.9, 0.9]
    assert path.read_bytes() == stored.read_bytes() and net.rbm.learning_rate == "auto"
