"""Word counts: the replicated softmax beside topic models, and its groups as topics."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from mnrbm.energy import Array
from mnrbm.engine.batches import chunks
from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import Split
from mnrbm.experiments.studies.plans import Choice, Plan, Scale
from mnrbm.io.datasets import Dataset, load_dataset
from mnrbm.io.downloads import data_folder
from mnrbm.overlap import MixedNorm, ring_groups
from mnrbm.units.counts import halves, perplexity
from mnrbm.units.topics import coherence, effective_number, group_topics, top_words

N_TOPICS, GROUP_SIZE, N_VALIDATION = 50, 4, 1000
TARGETS = (0.03, 0.06, 0.12)
# For each method: the setting that is searched, its three values, and the one that was chosen.
SEARCHES: dict[str, tuple[str, tuple[float, ...], float]] = {
    "LDA": ("topic_word_prior", (0.02, 0.1, 0.5), 0.5),
    "NMF": ("alpha_H", (0.0, 1e-5, 1e-4), 1e-5),
    "plain, 50": ("learning_rate", (0.02, 0.04, 0.08), 0.02),
    "L1, 50": ("target_activation", TARGETS, 0.06),
    "plain, 200": ("learning_rate", (0.01, 0.02, 0.04), 0.01),
    "L1, 200": ("target_activation", TARGETS, 0.03),
    "groups, 200": ("target_activation", TARGETS, 0.03),
}


@cache
def documents(source: str) -> Dataset:
    """The bundled counts; or a folder with PART_bow.npz and PART_labels.txt for train and test."""
    if source.endswith("-sample"):
        return load_dataset("word-sample")
    folder = data_folder() / source if source == "20news" else Path(source)
    train, test = (
        (
            sparse.csr_array(sparse.load_npz(folder / f"{part}_bow.npz"), dtype=np.float32),
            np.loadtxt(folder / f"{part}_labels.txt", int),
        )
        for part in ("train", "test")
    )
    return Dataset(*train, *test)


def model_of(method: str, value: float, seed: int, scale: Scale) -> Any:
    n_topics, n_iter = (5, 2) if scale.is_quick else (N_TOPICS, 20)
    settings: dict[str, Any] = {SEARCHES[method][0]: value, "random_state": seed}
    if method == "LDA":
        return LatentDirichletAllocation(n_topics, max_iter=n_iter, **settings)
    if method == "NMF":
        return make_pipeline(TfidfTransformer(), NMF(n_topics, init="nndsvdar", **settings))
    penalty, size = method.split(", ")
    return MixedNormRBM(
        n_topics * int(size) // N_TOPICS,
        visible="counts",
        penalty_strength=0.1 * (penalty != "plain"),
        group_size=GROUP_SIZE if penalty == "groups" else 1,
        n_iter=n_iter,
        **settings,
    )


def topic_model_scores(model: Any, X: Any) -> Array:
    """What `completion_scores` is for an RBM, from the very same halves."""
    topics, scores = normalize(model.components_, "l1"), []
    for chunk in chunks(*X.shape):
        first, second = halves(X[chunk].toarray())
        parts = (
            unseen * np.log(model.transform(sparse.csr_array(seen)) @ topics)
            for seen, unseen in [(first, second), (second, first)]
        )
        scores.append(np.sum([*parts], axis=(0, 2)))
    return np.concatenate(scores)


def precision_at_ten(known: Array, queries: Array, split: Split) -> float:
    """Of each query's ten nearest training documents, by cosine, the fraction with its label."""
    search = NearestNeighbors(n_neighbors=10, metric="cosine").fit(known)
    return float(np.mean(split.y_train[search.kneighbors(queries)[1]] == split.y[:, None]))


def within_groups(vectors: Array, groups: Any) -> float:
    """The mean correlation between the vectors of two units in one group."""
    correlations = np.nan_to_num(np.corrcoef(vectors))
    pairs = [correlations[np.ix_(own, own)][np.triu_indices(len(own), 1)] for own in groups]
    return float(np.mean(np.concatenate(pairs)))


def topic_scores(model: Any, split: Split, size: int) -> dict[str, float]:
    """An RBM's topics are its consecutive groups of that `size`, whatever its penalty was."""
    known, codes = model.transform(split.X_train), model.transform(split.X)
    frequencies = normalize(np.ravel(split.X_train.sum(axis=0))[None] + 1, "l1")[0]
    scores, strengths = {"precision": precision_at_ten(known, codes, split)}, codes
    if isinstance(model, MixedNormRBM):
        groups = ring_groups(codes.shape[1], size)
        topics = group_topics(model.components_.T, frequencies, groups)
        strengths = MixedNorm(groups, codes.shape[1]).norms(codes)
        scores |= model.metrics(split.X)
        if size > 1:
            profiles = [codes[split.y == label].mean(axis=0) for label in np.unique(split.y)]
            scores["shared_subject"] = within_groups(np.transpose(profiles), groups)
            scores["copies"] = within_groups(model.components_, groups)
    elif isinstance(model, LatentDirichletAllocation):
        topics = normalize(model.components_, "l1")
        scores["perplexity"] = perplexity(topic_model_scores(model, split.X), split.X)
    else:
        topics = normalize(model[-1].components_, "l1")
    return scores | {
        "coherence": coherence(top_words(topics, frequencies), split.X),
        "agreement": normalized_mutual_info_score(split.y, strengths.argmax(axis=1)),
        "topics_per_document": effective_number(strengths),
    }


def topic_run(study: str, choice: Choice, value: float) -> Run:
    model = model_of(choice.architecture, value, choice.seed, choice.scale)
    size = GROUP_SIZE if choice.architecture.endswith("200") else 1
    run = choice.run(study, model, documents, notes={"value": value}, variant=str(value))
    return replace(run, scoring=partial(topic_scores, size=size))


def topics_tuning(plan: Plan) -> list[Run]:
    """Three trials for each method."""
    n_validation = N_VALIDATION // (10 if plan.scale.is_quick else 1)
    return [
        replace(topic_run("topics-tuning", choice, value), tested=False, n_validation=n_validation)
        for choice in plan.whatever_the_rule(*SEARCHES)
        for value in SEARCHES[choice.architecture][1]
    ]


def topics(plan: Plan) -> list[Run]:
    """The chosen trial of each, on the test documents."""
    return [
        topic_run("topics", choice, SEARCHES[choice.architecture][2])
        for choice in plan.whatever_the_rule(*SEARCHES)
    ]


def documents_classifier(plan: Plan) -> list[Run]:
    """`DBNClassifier` and two usual baselines, all at their defaults."""
    runs = []
    for choice in plan.whatever_the_rule("DBNClassifier", "naive Bayes", "logistic regression"):
        ours = DBNClassifier(random_state=choice.seed)
        if plan.scale.is_quick:
            ours.set_params(n_iter=1, rbm__n_iter=1)
        baselines = {
            "naive Bayes": MultinomialNB(),
            "logistic regression": make_pipeline(TfidfTransformer(), LogisticRegression()),
        }
        runs.append(choice.run("documents", baselines.get(choice.architecture, ours), documents))
    return runs
