"""The replicated softmax, against sums over every sequence of words."""

import tracemalloc
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mnrbm
from mnrbm import DBN, DBNClassifier, MixedNormRBM, load_dataset, log_likelihood, plots, sample
from mnrbm.units.counts import CountUnits, halves
from mnrbm.units.topics import coherence

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")
rng = np.random.default_rng(0)
TWO_TOPICS = np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])
TINY = rng.multinomial(rng.integers(1, 5, 300), TWO_TOPICS[rng.integers(2, size=300)])


@pytest.fixture(scope="module")
def words():
    return load_dataset("word-sample")


@pytest.fixture(scope="module")
def tiny():
    return MixedNormRBM(3, visible="counts", penalty_strength=0, random_state=0).fit(TINY)


@pytest.fixture(scope="module")
def rbm(words):
    return MixedNormRBM(20, group_size=4, n_iter=20, random_state=0).fit(words.X_train)


def by_counts(rbm, length):
    """The probability of each vector of counts, summed over word orders and hidden states."""
    W, b, a = rbm.components_.T.astype(float), rbm.intercept_visible_, rbm.intercept_hidden_
    weights = Counter()
    for text in product(range(len(b)), repeat=length):
        for h in product([0, 1], repeat=len(a)):
            energy = -sum(b[word] + W[word] @ h + a @ h for word in text)
            weights[tuple(np.bincount(text, minlength=len(b)))] += np.exp(-energy)
    return {counts: weight / weights.total() for counts, weight in weights.items()}


def test_the_likelihood_is_that_of_enumeration_and_beats_one_topic(tiny):
    tables = {length: by_counts(tiny, length) for length in range(1, 5)}
    expected = np.mean([np.log(tables[row.sum()][tuple(row)]) for row in TINY])
    assert log_likelihood(tiny, TINY).value == pytest.approx(expected, abs=1e-5)
    annealed = log_likelihood(tiny, sparse.csr_array(TINY), "ais", n_steps=2000, random_state=0)
    assert [annealed.value, annealed.lower] == pytest.approx([expected] * 2, abs=0.1)
    unigram = clone(tiny).set_params(n_iter=0, weight_scale=0).fit(TINY)
    assert expected > log_likelihood(unigram, TINY).value + 0.05


def test_samples_have_the_models_distribution_and_their_starts_length(tiny):
    drawn = sample(tiny, 6000, start=[[1, 1, 1]], n_steps=30, random_state=0)
    found = Counter(map(tuple, drawn.astype(int)))
    assert sum(abs(found[key] / 6000 - p) for key, p in by_counts(tiny, 3).items()) < 0.06
    assert (sample(tiny, 5, n_steps=2).sum(axis=1) == round(TINY.sum(axis=1).mean())).all()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 40), min_size=4, max_size=4), min_size=1, max_size=5))
def test_draws_and_halves_keep_every_documents_length(rows):
    x, rng = np.array(rows, np.float32), np.random.default_rng(0)
    units = CountUnits(1).given(x)
    drawn = units.draw(units.respond(50 * rng.normal(size=x.shape).astype(np.float32)), rng)
    assert (drawn.sum(axis=1) == x.sum(axis=1)).all()
    first, second = halves(x)
    assert (first + second == x).all() and min(first.min(), second.min()) >= 0
    assert (halves(x[::-1])[0][::-1] == first).all()


@pytest.mark.parametrize(
    "more", [{}, {"penalty_step": "alternating"}, {"persistent": True}, {"target_activation": 0.2}]
)
@pytest.mark.filterwarnings("ignore:A layer")
def test_both_engines_take_the_same_steps(more):
    usual = {"visible": "counts", "group_size": 2, "n_iter": 2, "random_state": 0} | more
    plain, fast = (MixedNormRBM(4, engine=way, **usual).fit(TINY) for way in ("plain", "fast"))
    assert np.allclose(plain.components_, fast.components_, atol=1e-4)
    assert fast.intercept_hidden_.any() == ("target_activation" in more)


def test_a_count_vectorizers_output_is_taken_as_it_is():
    texts = ["rain rain rain wind", "goal match goal", "", "wind and rain"] * 5
    counts = CountVectorizer().fit_transform(texts)
    model = MixedNormRBM(2, visible="counts", n_iter=5, random_state=0)
    from_sparse, from_dense = (clone(model).fit(X) for X in (counts, counts.toarray()))
    assert np.allclose(from_sparse.transform(counts), from_dense.transform(counts.toarray()))
    assert np.isfinite(from_sparse.score_samples(counts)).all()


def test_the_look_tells_counts_from_what_resembles_them(words):
    digits, flags = load_dataset("mnist-sample").X_train[:50], words.X_train > 0
    ratings = flags.multiply(rng.integers(1, 6, flags.shape)).tocsr()
    cases = [words.X_train, words.X_train.toarray(), flags, ratings, sparse.csr_array(digits)]
    kinds = [MixedNormRBM(2, n_iter=0).fit(X).data_kind_ for X in cases]
    assert kinds == ["counts", "counts", "binary", "table", "pixels"]
    assert MixedNormRBM(2, n_iter=0, visible="binary").fit(cases[0]).input_range_


def test_it_predicts_held_out_words_better_than_their_frequencies_do(words, rbm):
    frequencies = words.X_train.sum(axis=0) + 1
    unigram = np.exp(
        -(words.X_test @ np.log(frequencies / frequencies.sum())).sum() / words.X_test.sum()
    )
    assert rbm.metrics(words.X_test)["perplexity"] < 0.7 * unigram


def test_a_wide_sparse_matrix_is_never_made_dense():
    X = sparse.random_array((4000, 30_000), density=0.001, format="csr", rng=0).ceil()
    tracemalloc.start()
    MixedNormRBM(4, visible="counts", n_iter=1, engine="fast").fit(X).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * np.prod(X.shape) / 2


@pytest.mark.slow
def test_the_default_classifier_is_level_with_logistic_regression(words):
    ours = DBNClassifier(rbm=MixedNormRBM(n_iter=5), n_iter=2, random_state=0)
    theirs = make_pipeline(TfidfTransformer(), LogisticRegression(C=10))
    scores = [
        m.fit(words.X_train, words.y_train).score(words.X_test, words.y_test)
        for m in (ours, theirs)
    ]
    assert scores[0] > scores[1] - 0.02


def test_a_stack_reads_counts_in_its_first_layer_alone(words):
    stack = DBN((8, 4), rbm=MixedNormRBM(visible="counts", n_iter=2)).fit(words.X_train)
    assert [layer.data_kind_ for layer in stack.rbms_] == ["counts", "binary"]
    x = words.X_test[:5].toarray().astype(float)
    assert np.allclose(stack._reconstruct(x).sum(axis=1), x.sum(axis=1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rbm: clone(rbm).fit(-TINY), "Negative values"),
        (lambda rbm: rbm.transform(-TINY), "Negative values"),
        (lambda rbm: clone(rbm).set_params(input_range=(0, 3)).fit(TINY), "not scaled"),
        (mnrbm.log_partition, "each length"),
        (lambda rbm: mnrbm.inpaint(rbm, TINY, TINY > 1), "cannot be filled in"),
        (lambda rbm: mnrbm.RBMImputer(rbm).fit(TINY), "takes no"),
        (lambda rbm: plots.topics(rbm, ["a"]), "3 columns' words"),
    ],
)
def test_what_counts_do_not_allow_is_named(tiny, call, message):
    with pytest.raises(ValueError, match=message):
        call(tiny)


def test_a_topics_line_leads_with_the_word_that_its_group_favours(tiny):
    rbm = clone(tiny).set_params(group_size=1, n_iter=0).fit(TINY)
    rbm.components_ = 3 * np.eye(3)
    ax = plots.topics(rbm, ["rain", "$5", "goal"], groups=[[2], [1], [0]], n_words=1)
    assert [text.get_text() for text in ax.texts] == ["goal", r"\$5", "rain"]


def test_coherence_is_one_for_words_that_always_meet_and_zero_for_independent_ones():
    counts = np.array([[1, 2, 1, 0], [3, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    found = [coherence(np.array([pair]), counts) for pair in ([0, 1], [0, 2], [0, 3])]
    assert found == pytest.approx([1, 0, -1])
