"""The stack and the classifier."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

from mnrbm import DBN, DBNClassifier, MixedNormRBM
from mnrbm.engine import batches
from mnrbm.sparsity import flat_units

QUICK = MixedNormRBM(n_iter=3, group_size=4)
BARE = MixedNormRBM(n_iter=50, visible_bias_init="zero", center=False)


def classifier(**settings):
    usual = {
        "rbm": clone(QUICK),
        "n_iter": 2,
        "n_top_iter": 1,
        "batch_size": 100,
        "random_state": 0,
    }
    return DBNClassifier((12, 8), **usual | settings)


def test_each_layer_is_an_rbm_trained_on_the_layer_below(small):
    X = small[0]
    dbn = DBN((12, 8), rbm=QUICK, random_state=0).fit(X)
    assert [rbm.input_range_ for rbm in dbn.rbms_] == [(0, 255), (0, 1)]
    for index, given in enumerate([X, dbn.transform(X, 0)]):
        refitted = clone(dbn.rbms_[index]).fit(given)
        assert np.allclose(refitted.components_, dbn.rbms_[index].components_, atol=1e-4)
    assert [(r["layer"], r["epoch"]) for r in dbn.history_] == [
        (k, e) for k in (0, 1) for e in (1, 2, 3)
    ]


def test_a_large_layer_input_is_computed_batch_by_batch_to_the_same_end(small, monkeypatch):
    kept = DBN((12, 8), rbm=QUICK, random_state=0).fit(small[0]).transform(small[0])
    monkeypatch.setattr(batches, "CACHE_BYTES", 0)
    monkeypatch.setattr(batches, "CHUNK_VALUES", 1000)
    lazy = DBN((12, 8), rbm=QUICK, random_state=0).fit(small[0]).transform(small[0])
    assert np.allclose(kept, lazy, atol=1e-4)


def test_templates(small):
    assert DBN().set_params(rbm__group_size=5).rbm.group_size == 5
    pair = [MixedNormRBM(groups=[[0, 5]], n_iter=1), MixedNormRBM(groups=[[3]], n_iter=1)]
    dbn = DBN((6, 4), rbm=pair).set_params(rbm__n_iter=2).fit(small[0])
    assert [(rbm.groups_, rbm.n_iter_) for rbm in dbn.rbms_] == [([[0, 5]], 2), ([[3]], 2)]
    for sizes in [(6, 12), (12,)]:
        with pytest.raises(ValueError, match="one size of layer"):
            DBN(sizes, rbm=pair[0]).fit(small[0])
    with pytest.raises(ValueError, match="list of 3"):
        DBN((6, 4, 4), rbm=pair).fit(small[0])
    for sizes in [(), (4, 0), (2.5,)]:
        with pytest.raises(ValueError, match="hidden_layer_sizes"):
            DBN(sizes).fit(small[0])


@pytest.mark.parametrize("kind", [DBN, DBNClassifier])
def test_layers_too_large_for_the_memory_are_refused_at_once(small, kind):
    with pytest.raises(ValueError, match="GB of memory"):
        kind((10, 10**6, 10**6)).fit(*small)


def test_predictions_are_the_forward_pass_of_the_public_weights(small):
    model, h = classifier().fit(*small), small[0] / 255
    for W, bias in zip(model.coefs_, model.intercepts_, strict=True):
        scores = h @ W + bias
        h = expit(scores)
    assert np.allclose(model.predict_proba(small[0]), softmax(scores, axis=1))


def test_the_top_is_tuned_first_and_the_stack_is_kept(small):
    seen = []

    def note(model):
        untouched = (model.coefs_[0] == model.dbn_.rbms_[0].components_.T).all()
        seen.append((model.history_[-1]["phase"], untouched))

    classifier().fit(*small, callback=note)
    assert seen == [("pretrain", True)] * 6 + [("top", True)] + [("finetune", False)] * 2


def test_a_pretrained_stack_is_copied_and_survives_clone_if_frozen(small):
    dbn = DBN((12, 8), rbm=QUICK, random_state=0).fit(small[0])
    weights = dbn.rbms_[0].components_.copy()
    model = clone(classifier(pretrained=FrozenEstimator(dbn))).fit(*small)
    assert (model.coefs_[0] == classifier().fit(*small).coefs_[0]).all()
    assert model.dbn_ is not dbn and (dbn.rbms_[0].components_ == weights).all()
    with pytest.raises(ValueError, match="FrozenEstimator"):
        clone(classifier(pretrained=dbn)).fit(*small)


@pytest.mark.parametrize("make", [lambda: clone(QUICK), lambda: DBN((6, 4), rbm=QUICK), classifier])
def test_watching_changes_nothing(small, make, capsys):
    (X, y), answers = small, []

    def answer(model):
        return (model.predict_proba if hasattr(model, "predict") else model.transform)(X)

    quiet = make().set_params(random_state=0).fit(X, y)
    assert capsys.readouterr().err == ""
    watched = make().set_params(random_state=0, verbose=True)
    watched.fit(
        X, y, validation_data=(X[:50], y[:50]), callback=lambda m: answers.append(answer(m))
    )
    assert (answer(watched) == answer(quiet)).all() and (answers[-1] == answer(quiet)).all()
    assert len(answers) == len(watched.history_) and "3/3" in capsys.readouterr().err
    for plain, more in zip(quiet.history_, watched.history_, strict=True):
        assert plain.items() < more.items()


def test_validation_figures_are_the_models_own(small):
    X, y = small
    model = classifier().fit(X[:200], y[:200], validation_data=(X[200:], y[200:]))
    assert model.history_[-1]["validation_accuracy"] == model.score(X[200:], y[200:])
    first = model.dbn_.rbms_[0]
    error = np.mean(((first.inverse_transform(first.transform(X[200:])) - X[200:]) / 255) ** 2)
    assert np.isclose(model.history_[2]["validation_reconstruction_error"], error, rtol=1e-4)
    with pytest.raises(ValueError, match=r"tuple \(X, y\)"):
        classifier().fit(X, y, validation_data=X)
    with pytest.raises(ValueError, match="not among the training labels"):
        classifier().fit(X, y, validation_data=(X, y + 1))


def test_a_callback_stops_the_fit(small):
    assert len(DBN((6, 4), rbm=QUICK).fit(small[0], callback=lambda m: True).history_) == 1
    with pytest.warns(UserWarning, match="stopped in pre-training"):
        model = classifier().fit(*small, callback=lambda m: True)
    assert set(model.predict(small[0])) == {np.bincount(small[1]).argmax()}


def test_early_stopping_keeps_the_best_epoch(small):
    X, y = small
    model = classifier(
        solver="adam", learning_rate=0.05, n_iter=300, early_stopping=True, n_iter_no_change=5
    )
    model.fit(X[:200], y[:200], validation_data=(X[200:], y[200:]))
    scores = [r["validation_accuracy"] for r in model.history_ if r["phase"] == "finetune"]
    assert len(scores) < 300 and model.score(X[200:], y[200:]) == max(scores) == scores[-6]
    assert "validation_accuracy" in model.fit(X, y).history_[-1]  # it holds rows out by itself


def test_adam_with_dropout_learns_and_reports_divergence(small):
    model = classifier(solver="adam", learning_rate=0.05, n_iter=100, dropout=0.1)
    assert model.fit(*small).score(*small) > 0.7
    with pytest.raises(ValueError, match="diverged.*learning_rate"):
        model.set_params(learning_rate=1e6).fit(*small)


def wine():
    X, y = load_wine(return_X_y=True)
    return train_test_split(minmax_scale(X), y, stratify=y, random_state=0)


def rare_words():
    y, chances = np.arange(700) % 2, np.full((2, 2000), 0.003)
    chances[0, :100] = chances[1, 100:200] = 0.043
    X = np.random.default_rng(0).random((700, 2000)) < chances[y]
    return X[:200], X[200:], y[:200], y[200:]


@pytest.mark.filterwarnings("ignore:.*flat")
@pytest.mark.parametrize(
    ("name", "layers"),
    [("black on white", (500,)), ("rare words", (100, 100)), ("wine", (200, 200, 400))],
)
@pytest.mark.slow
def test_the_defaults_keep_up_with_logistic_regression(mnist, name, layers):
    bright = (
        1 - mnist.X_train[:1000] / 255,
        1 - mnist.X_test / 255,
        mnist.y_train[:1000],
        mnist.y_test,
    )
    X, X_test, y, y_test = {"black on white": bright, "rare words": rare_words(), "wine": wine()}[
        name
    ]
    baseline = LogisticRegression(max_iter=500).fit(X, y).score(X_test, y_test)
    assert DBNClassifier(layers, random_state=0).fit(X, y).score(X_test, y_test) > baseline - 0.05


@pytest.mark.filterwarnings("error")
def test_the_defaults_give_lively_features_on_a_small_table():
    X = wine()[0]
    assert flat_units(DBN((100, 100), random_state=0).fit_transform(X), threshold=1e-3) < 0.05


def test_the_bare_recipe_goes_flat_on_bright_images_and_says_what_to_try(mnist):
    with pytest.warns(UserWarning, match="flat.*center=True"):
        clone(BARE).set_params(random_state=0).fit(255 - mnist.X_train[:300])
