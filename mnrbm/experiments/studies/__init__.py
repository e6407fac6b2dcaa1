"""The book's studies: every one that `mnrbm reproduce` knows, by name."""

from collections.abc import Callable, Sequence

from mnrbm.experiments.runs import Run, file_word
from mnrbm.experiments.studies import (
    best_finetuning,
    deep,
    deep_penalty,
    generative,
    groups,
    paper,
    precision,
    scenes,
    semi_supervised,
    supervised,
    words,
)
from mnrbm.experiments.studies.plans import FULL, QUICK, Plan
from mnrbm.inputs.arguments import check_choice

# With the data sets that each uses by default.
STUDIES: dict[str, tuple[Callable[[Plan], list[Run]], list[str]]] = {
    "table1": (paper.table1, ["usps", "mnist"]),
    "alternating": (paper.alternating, ["usps"]),
    "cross": (paper.cross, ["mnist", "usps"]),
    "strength": (paper.strength, ["usps"]),
    "finetune-epochs": (paper.finetune_epochs, ["usps", "mnist"]),
    "groups": (groups.groups, ["mnist", "usps", "fashion-mnist"]),
    "groups-tuning": (groups.groups_tuning, ["mnist"]),
    "likelihood": (generative.likelihood, ["mnist"]),
    "likelihood-tuning": (generative.likelihood_tuning, ["mnist"]),
    "precision": (precision.precision, ["mnist"]),
    "dropout": (supervised.dropout, ["mnist"]),
    "dropout-tuning": (supervised.dropout_tuning, ["mnist"]),
    "best-finetuning": (best_finetuning.best_finetuning, ["mnist", "usps"]),
    "best-finetuning-tuning": (best_finetuning.best_finetuning_tuning, ["mnist"]),
    "few-labels": (supervised.few_labels, ["mnist"]),
    "few-labels-tuning": (supervised.few_labels_tuning, ["mnist"]),
    "semi-supervised": (semi_supervised.semi_supervised, ["mnist"]),
    "semi-supervised-tuning": (semi_supervised.semi_supervised_tuning, ["mnist"]),
    "generative-classifier": (deep.generative_classifier, ["mnist"]),
    "autoencoder": (deep.autoencoder, ["mnist"]),
    "dbm": (deep.dbm, ["mnist"]),
    "dbm-likelihood": (deep.dbm_likelihood, ["mnist"]),
    "dbm-tuning": (deep.dbm_tuning, ["mnist"]),
    "deep-penalty": (deep_penalty.deep_penalty, ["mnist"]),
    "deep-penalty-tuning": (deep_penalty.deep_penalty_tuning, ["mnist"]),
    "scenes": (scenes.scenes, ["scenes"]),
    "scenes-tuning": (scenes.scenes_tuning, ["scenes"]),
    "topics": (words.topics, ["20news"]),
    "topics-tuning": (words.topics_tuning, ["20news"]),
    "documents": (words.documents_classifier, ["20news"]),
}


def plan(
    study: str = "table1",
    datasets: Sequence[str] | None = None,
    rules: Sequence[str] = ("gradient",),
    seeds: Sequence[int] = (0,),
    quick: bool = False,
) -> list[Run]:
    """The runs of a study. If `quick`, they are small, and by default on the bundled digits."""
    check_choice("study", study, tuple(STUDIES))
    make_runs, usual = STUDIES[study]
    bundled = ["mnist-sample", "usps"] if study == "cross" else ["mnist-sample"]
    datasets = datasets or (bundled if quick else usual)
    return make_runs(Plan(datasets, rules, seeds, QUICK if quick else FULL))


def only(architectures: Sequence[str], runs: Sequence[Run]) -> list[Run]:
    """The runs of these architectures, named as in a table or as in a file's name."""
    known = tuple(dict.fromkeys(file_word(run.architecture) for run in runs))
    wanted = [file_word(name) for name in architectures]
    for name in wanted:
        check_choice("architectures", name, known)
    return [run for run in runs if file_word(run.architecture) in wanted]
