"""The words of each group of a machine that was trained on counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import rel_entr

from mnrbm.estimators.generation import layers_of
from mnrbm.plots.style import as_text, axes
from mnrbm.units.topics import group_topics, top_words

MOST_GROUPS = 10


def topics(
    rbm: Any,
    words: Sequence[str],
    *,
    groups: Sequence[Sequence[int]] | None = None,
    n_words: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """Draw a line for each group, with the words that it favours most.

    A line's bar is the KL divergence of the group's words from those of the whole corpus.

    Parameters
    ----------
    rbm : fitted estimator
        One whose first layer was trained on counts.
    words : list of str
        The word of each column, such as `CountVectorizer.get_feature_names_out()` gives.
    groups : list of lists of int, optional
        The units of each line. By default the model's 10 groups with the longest bars.
    n_words : int
        The words in a line.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    first = next(iter(layers_of(rbm)), None)
    if first is None or first.data_kind_ != "counts":
        raise ValueError("topics needs a model that was fitted with visible='counts'.")
    names, frequencies = np.asarray(words), np.exp(first.base_log_odds_)
    if names.shape != frequencies.shape:
        raise ValueError(f"words must list the {len(frequencies):,} columns' words, in order.")
    found = group_topics(
        first.components_.T, frequencies, first.groups_ if groups is None else groups
    )
    divergences, ax = rel_entr(found, frequencies).sum(axis=1), axes(ax)
    shown = np.argsort(-divergences)[:MOST_GROUPS] if groups is None else np.arange(len(groups))
    ax.barh(range(len(shown)), divergences[shown], alpha=0.25)
    for line, top in enumerate(top_words(found[shown], frequencies, n_words)):
        text = ", ".join(map(as_text, names[top]))
        ax.text(0.01, line, text, va="center", size="small", transform=ax.get_yaxis_transform())
    ax.set_yticks(range(len(shown)), shown)
    ax.set(
        xlabel="divergence from the corpus (nats)", ylabel="group", ylim=(len(shown) - 0.5, -0.5)
    )
    return ax
