"""A study that was begun with release 0.1 carries on. The expected values are that release's."""

import numpy as np
import pytest

from mnrbm import DBN, Dataset, DBNClassifier, MixedNormRBM, TargetSparsity
from mnrbm.experiments import read_results, runs, training

RBM = MixedNormRBM(4, n_iter=2, random_state=0)


@pytest.mark.filterwarnings("ignore:.*are flat")
@pytest.mark.parametrize(
    ("model", "name"),
    [
        (RBM, "279365bc67246ba7e80d"),
        (DBN((4, 3), rbm=RBM, random_state=0), "552a980756a01b1ebc7f"),
        (DBNClassifier((4,), rbm=RBM, n_iter=1, random_state=0), "1cf3c144dd5928dbe68d"),
        (DBNClassifier((4,), n_iter=1, random_state=0), "aaf4e4de018eb643cf47"),
        (
            MixedNormRBM(4, n_iter=1, random_state=0, penalty=TargetSparsity(0.1)),
            "c20acfcf4693efb975f1",
        ),
    ],
)
def test_checkpoints_are_found_under_their_released_names(tmp_path, model, name):
    X = np.arange(240).reshape(40, 6) % 7 / 6
    y = np.arange(40) % 2 if isinstance(model, DBNClassifier) else None
    history, path = training.fit_timed(model, X, y, None, tmp_path)
    path.rename(path.with_stem(name))
    assert training.fit_timed(model, X, y, None, tmp_path)[0] == history  # the very same seconds


def test_a_new_argument_that_is_used_gives_another_checkpoint(tmp_path):
    for engine in "auto", "plain":
        training.fit_timed(
            MixedNormRBM(4, n_iter=1, engine=engine), np.eye(6), None, None, tmp_path
        )
    assert len(list(tmp_path.iterdir())) == 2


def test_results_are_read_with_the_arguments_that_they_lack():
    engines = {row["stack"]["rbm"]["engine"] for row in read_results(study="table1").settings}
    assert engines == {"auto"}


def test_the_same_rows_are_held_out_and_labelled():
    numbered = Dataset(np.arange(24)[:, None], np.arange(24) % 3)
    held = [0, 3, 7, 9, 15, 21, 23]
    for n_labels, kept in (None, sorted({*range(24)} - {*held})), (6, [18, 12, 22, 10, 20, 5]):
        run = runs.Run("s", "d", "a", 1, None, None, n_validation=7, n_labels=n_labels)
        X, _, (validation, _) = training.learning_data(run, numbered)
        assert (X.ravel().tolist(), validation.ravel().tolist()) == (kept, held)
