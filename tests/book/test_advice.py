"""Every row of the page of advice is read from it, and tried at a small size."""

import re
import warnings
from collections import Counter

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

import mnrbm
from mnrbm import DBN, DBNClassifier, MixedNormRBM, load_dataset, log_likelihood, sample
from tools.chapters import ROOT

pytestmark = pytest.mark.filterwarnings("error")
PAGE = (ROOT / "book/using/settings.md").read_text(encoding="utf-8")
ROWS = dict(re.findall(r"^\| (?!You )([^|]+) \| (.+) \|$", PAGE, flags=re.MULTILINE))
ON_THE_PENALTY = [title for title in ROWS if f"| {title} |" in PAGE.split("\n## ")[1]]
DIGITS = load_dataset("mnist-sample", size=14)
X, Y = DIGITS.X_train, DIGITS.y_train
FEW = np.concatenate([np.flatnonzero(digit == Y)[:10] for digit in range(10)])
TRIED = Counter(ON_THE_PENALTY)


def tries(title):
    """Mark a test as that of the row whose title begins so, and give it the row's code."""
    (row,) = (name for name in ROWS if name.startswith(title))
    TRIED[row] += 1
    return pytest.mark.parametrize("advice", [re.findall("`(.+?)`", ROWS[row].split(" | ")[0])])


def arguments(code):
    return eval(f"dict({code})", vars(mnrbm))


def named(name):
    """An estimator that one of the page's cells defines."""
    names = {}
    for cell in re.findall(r"ipython3\n(?!:tags:)(.+?)```", PAGE, flags=re.DOTALL):
        exec(cell, names)
    return names[name]


def code(settings):
    return MixedNormRBM(100, n_iter=12, random_state=0, **arguments(settings)).fit_transform(X)


def accuracy(model, n_labels):
    model.set_params(random_state=0).fit(X[:n_labels], Y[:n_labels])
    return model.score(DIGITS.X_test, DIGITS.y_test)


def two_modes():
    """Rows near all-off and near all-on, three to one."""
    rng = np.random.default_rng(0)
    return 1.0 * (rng.random((400, 12)) < np.where(rng.random((400, 1)) < 0.75, 0.05, 0.95))


@pytest.fixture(scope="module")
def plain():
    return code("penalty_strength=0")


@pytest.fixture(scope="module")
def stack():
    return DBN((100,), rbm=MixedNormRBM(n_iter=15), random_state=0).fit(X)


@pytest.mark.parametrize("title", ON_THE_PENALTY)
def test_each_penalty_gives_a_sparser_code_whose_units_live(title, plain):
    settings = re.search("`(.+?)`", ROWS[title])[1]
    p, target = code(settings), arguments(settings).get("target_activation")
    assert p.mean() < plain.mean() and np.mean(p.std(axis=0) < 0.01) < 0.1
    assert p.mean() == pytest.approx(target, abs=0.015) if target else p.mean() < 0.9 * plain.mean()


@tries("Many labels, and no wish to tune settings")
def test_conjugate_gradient_reads_digits(advice, stack):
    assert accuracy(DBNClassifier(pretrained=stack), 2000) > 0.89


@tries("Many labels, and every error counts")
def test_the_accurate_recipe_beats_bare_adam(advice, stack):
    # As the page advises for fewer rows and fewer pixels: more steps, and a shorter move.
    smaller = {"n_iter": 40, "batch_size": 32, "adversarial": 0.5}
    accurate = named(advice[0]).set_params(pretrained=stack, **smaller)
    bare = clone(accurate).set_params(adversarial=0, label_smoothing=0, dropout=0)
    assert accuracy(accurate, 2000) > accuracy(bare.set_params(pretrained=stack), 2000)


@tries("Few labels, many images, and little time")
def test_pre_training_helps_with_few_labels(advice, stack):
    frugal, untrained = named(advice[-1]), clone(stack).set_params(rbm__n_iter=0).fit(X)
    helped, alone = (accuracy(frugal.set_params(pretrained=s), 100) for s in (stack, untrained))
    assert helped > max(alone, 0.65)


@tries("Few labels, many images, and time")
def test_unlabelled_rows_help_with_few_labels(advice, stack):
    thorough = named(advice[0]).set_params(pretrained=stack, batch_size=32, random_state=0)
    thorough.fit(X[:200], Y[:200], **{advice[1]: X[200:]})
    alone = accuracy(named("frugal").set_params(pretrained=stack), 200)
    assert thorough.score(DIGITS.X_test, DIGITS.y_test) > alone


@tries("About ten labels a class")
def test_balance_helps_with_ten_labels_a_class(advice, stack):
    sparing = named(advice[0]).set_params(pretrained=stack, adversarial=1, learning_rate=0.01)
    sparing.set_params(random_state=0).fit(X[FEW], Y[FEW], **{advice[1]: X})
    frugal = named("frugal").set_params(pretrained=stack, random_state=0).fit(X[FEW], Y[FEW])
    assert sparing.score(X, Y) > frugal.score(X, Y) + 0.03


@tries("A warning that the fit has collapsed")
def test_balance_mends_a_collapse(advice, stack):
    model = named("thorough").set_params(pretrained=stack, learning_rate=0.02, random_state=0)
    with pytest.warns(UserWarning, match=f"has collapsed. Try {advice[0]}"):
        collapsed = model.fit(X[FEW[::5]], Y[FEW[::5]], unlabelled=X[:2000]).score(X, Y)
    model.set_params(**arguments(advice[0])).fit(X[FEW[::5]], Y[FEW[::5]], unlabelled=X[:2000])
    assert model.score(X, Y) > collapsed


@tries("Flags")
def test_the_defaults_weigh_two_modes(advice):
    drawn = sample(MixedNormRBM(random_state=0).fit(two_modes()), 500, random_state=0)
    assert np.mean(drawn.mean(axis=1) > 0.5) == pytest.approx(two_modes().mean(), abs=0.1)


@tries("Binary images")
def test_the_quick_recipe_weighs_two_modes(advice):
    rbm = (
        named(advice[0])
        .set_params(n_components=8, visible="pixels", random_state=0)
        .fit(two_modes())
    )
    drawn = sample(rbm, 500, n_steps=100, n_temperatures=8, random_state=0)
    assert np.mean(drawn.mean(axis=1) > 0.5) == pytest.approx(two_modes().mean(), abs=0.1)


@tries("Thousands of binary images")
def test_the_generative_recipe_beats_cd_1(advice):
    rows = X[:1000, 60:100] > 127
    as_images = {"n_components": 10, "visible": "pixels", "random_state": 0}
    scores = [
        log_likelihood(rbm.set_params(**as_images).fit(rows), rows).value
        for rbm in (named(advice[0]), MixedNormRBM(n_iter=200, penalty_strength=0))
    ]
    assert scores[0] > scores[1]


@tries("Measurements")
def test_samples_of_a_table_have_its_spread(advice):
    rows = load_iris().data
    drawn = sample(
        MixedNormRBM(20, random_state=0, **arguments(advice[0])).fit(rows), 500, random_state=0
    )
    assert np.allclose(drawn.std(axis=0), rows.std(axis=0), rtol=0.3)


@tries("Samples that stay")
def test_a_ladder_lets_samples_cross(advice):
    model = MixedNormRBM(1, n_iter=0).fit(two_modes())
    model.components_[:], model.intercept_visible_[:], model.intercept_hidden_[:] = 8, -4, -48
    stuck = {"start": np.zeros((200, 12)), "n_steps": 200, "random_state": 0}

    def from_one_mode(model, **more):
        return sample(model, **stuck | more).mean()

    assert from_one_mode(model) < 0.05
    assert 0.3 < eval(advice[0], {"sample": from_one_mode, "model": model}) < 0.7


@tries("A warning that many units are flat")
def test_flat_units_get_a_warning_and_revive(advice):
    with pytest.warns(UserWarning, match=f"units of a layer are flat.*{advice[0]}"):
        p = code("groups=torus_groups, penalty_strength=0.2")
    assert np.mean(p.std(axis=0) < 1e-3) < 0.5
    assert np.mean(code(f"groups=torus_groups, {advice[1]}=0.02").std(axis=0) < 0.01) < 0.1


@tries("Images that are treated as a table")
def test_the_look_can_be_overruled(advice):
    rows = np.random.default_rng(0).normal(X[:50, :180], 30)  # with no one black, and not square
    rbm = MixedNormRBM(5, n_iter=0)
    assert rbm.fit(rows).data_kind_ == "table"
    assert rbm.set_params(**arguments(advice[0])).fit(rows).data_kind_ == "pixels"


@tries("A warning that input lies outside")
def test_a_range_takes_in_later_rows(advice):
    rbm, dim = MixedNormRBM(5, n_iter=1), X[:300] / 10
    with pytest.warns(UserWarning, match="far outside"):
        rbm.fit(dim).transform(X[:300])
    assert rbm.set_params(**{advice[0]: (0, 100)}).fit(dim).input_range_ == (0, 100)
    rbm.transform(X[:300] / 2.55)


@tries("A falling reconstruction error")
def test_the_pseudo_likelihood_sees_a_machine_that_copies(advice):
    train, held_out = np.split(1.0 * (np.random.default_rng(0).random((400, 10)) < 0.5), 2)
    rbm = MixedNormRBM(40, n_iter=200, penalty_strength=0, persistent=False, random_state=0)
    history = rbm.fit(train, **{advice[0]: held_out}).history_
    for key in "validation_reconstruction_error", "validation_pseudo_likelihood":
        assert history[-1][key] < history[10][key]


@tries('"Training diverged"')
def test_a_tenth_of_the_rate_mends_a_divergence(advice):
    rbm = MixedNormRBM(20, n_iter=5, penalty_strength=0, random_state=0)
    with pytest.raises(ValueError, match="Training diverged"):
        rbm.set_params(**{advice[0]: 2000}).fit(X[:300])
    with warnings.catch_warnings(action="ignore"):  # such a rate is still too high to learn well
        assert rbm.set_params(**{advice[0]: 200}).fit(X[:300]).n_iter_ == 5


@tries("Slow training on a busy")
def test_one_thread_learns_what_two_do(advice):
    def fit(n_threads):
        with threadpool_limits(n_threads):
            return MixedNormRBM(100, n_iter=1, random_state=0).fit(X[:300]).components_

    assert np.allclose(fit(1), fit(2), atol=1e-2)


@tries("Slow training of a large")
def test_bfloat16_gives_as_sparse_a_code(advice, plain):
    pytest.importorskip("torch")
    warnings.filterwarnings("ignore", "This hardware has no bfloat16")
    assert code(f"penalty_strength=0, {advice[-1]}").mean() == pytest.approx(plain.mean(), abs=0.02)


@tries("A fit that may be cut off")
def test_a_fit_that_is_cut_off_carries_on(advice, tmp_path):
    rbm, resumable = MixedNormRBM(5, n_iter=3, random_state=0), getattr(mnrbm, advice[0])
    stopped = resumable(clone(rbm), X[:300], None, tmp_path / "fit", callback=lambda model: True)
    resumed = resumable(clone(rbm), X[:300], None, tmp_path / "fit")
    assert stopped.n_iter_ == 1 and (resumed.components_ == rbm.fit(X[:300]).components_).all()


def test_no_row_is_left_untried():
    assert len(ON_THE_PENALTY) >= 6 and set(TRIED) == set(ROWS)
