"""Train a classifier, a regressor, a DBN or another model, and save it."""

import copy
import json
import os
import time
import warnings
from argparse import ArgumentParser, Namespace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from mnrbm.cli import fitting, flags, reading, values, writing
from mnrbm.cli.messages import note, warn_of_idle
from mnrbm.cli.writing import check_output, print_table
from mnrbm.energy import Parameters
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.autoencoder import DeepAutoencoder
from mnrbm.estimators.base import check_settings
from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.estimators.dbm import DBM
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.generative import GenerativeClassifier
from mnrbm.estimators.likelihood import log_likelihood
from mnrbm.estimators.patch_classifier import PatchClassifier
from mnrbm.estimators.patches import PatchFeatures, PatchModel, default_layers
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.estimators.regressor import DBNRegressor
from mnrbm.fitting.hardware import get_backend
from mnrbm.inputs.frames import as_names, holds_only_numbers
from mnrbm.inputs.look import are_plain_flags, leaves_it_open
from mnrbm.inputs.selection import hold_out
from mnrbm.io.datasets import Dataset
from mnrbm.io.rows import spelled_twice
from mnrbm.report import measures
from mnrbm.report.parts import Part
from mnrbm.store.kinds import Kind
from mnrbm.store.models import load

HOLDOUT = 0.2
LIKELIHOODS = "test_log_likelihood", "test_log_likelihood_lower", "test_log_likelihood_independent"
DEEP_MODELS = {"generative": GenerativeClassifier, "autoencoder": DeepAutoencoder, "dbm": DBM}
JOINT_FLAGS = "--finetune-epochs", "--finetune-batch-size", "--finetune-learning-rate"
# Of the flags of learning, those that a layer heeds when Adam pre-trains it.
FOR_ADAM = (
    "--visible",
    "--pretrain-epochs",
    "--gibbs-steps",
    "--batch-size",
    "--weight-decay",
    "--weight-scale",
    "--input-range",
    "--visible-bias-init",
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.usage = "%(prog)s DATA [options]"
    add, rbm, classifier = parser.add_argument, MixedNormRBM(), DBNClassifier()
    regressor = DBNRegressor()
    add("data", metavar="DATA", help=reading.DATA_HELP)
    add("--test", metavar="DATA", help="the rows to test on (default: DATA's test part)")
    add("--test-labels", type=reading.path, metavar="FILE", help="the labels of those rows")
    add("--unlabelled", metavar="DATA", help="more rows, for pre-training and for --adversarial")
    add(
        "--holdout",
        type=values.share,
        default=HOLDOUT,
        metavar="FRACTION",
        help="without test data, the rows held out to test on; 0 for none (default: %(default)s)",
    )
    add(
        "--layers",
        type=values.sizes,
        metavar="N,N,...",
        help="each layer's units (default: by the data and the --model)",
    )
    add(
        "--model",
        type=values.one_of(*DEEP_MODELS, "patches"),
        metavar="{generative,autoencoder,dbm,patches}",
        help="a deep generative model, or patches for photographs "
        "(default: a classifier, a regressor or a DBN, by the labels)",
    )
    add("--unsupervised", action="store_true", help="train a DBN even if there are labels")
    add("--pretrained", type=reading.path, metavar="MODEL", help="fine-tune this saved DBN or DBM")
    writing.add_output(
        parser, "MODEL", "a file, or - for standard output (default: model.npz, model-2.npz, ...)"
    )
    fitting.add_arguments(parser)
    add("--json", action="store_true", help="print the results as JSON")
    reading.add_reader_options(parser)
    flags.add_rbm_flags(parser, rbm)
    flags.add_flags(parser, "fine-tuning", flags.FINETUNING, classifier, regressor)


def run(args: Namespace) -> None:
    """Check all that can be checked, train, save, and only then test."""
    out = args.out or _free_name()
    inputs = args.data, args.test, args.unlabelled, args.pretrained, args.labels, args.test_labels
    check_output("--out", out, *inputs, args.checkpoint, kind=Kind.MODEL, force=args.force)
    fitting.check_checkpoint(args, *inputs)
    classifier = _classifier(args)
    data = _read(args, getattr(classifier.pretrained, "preparation_", None))
    model = _choose_model(classifier, data, args)
    is_supervised = measures.needs_labels(model)
    more = _unlabelled(model, data, args)
    train, test = _split(data, args, model)
    are_rows = args.model != "patches"
    if are_rows and _needs_a_table(model, [data.X_train, data.X_test, getattr(more, "X", None)]):
        getattr(model, "rbm", model).visible = "table"
    if are_rows and not data.image_shape:
        train = reading.by_name(train, data)
        test, more = (part and reading.by_name(part, data) for part in (test, more))

    more_data = {"sample_weight": train.weights} | ({} if more is None else {"unlabelled": more.X})
    started = time.perf_counter()
    fitting.fit(model, train.X, train.y if is_supervised else None, args, **more_data)
    seconds = time.perf_counter() - started
    if are_rows:
        note(f"Took the rows for: {model.data_kind_}. To choose, give --visible.")
    out = args.out or _free_name()  # another run may have taken the name since
    fitting.save_somewhere(model, out, data.preparation)

    results: dict[str, Any] = {
        "model": str(out),
        "estimator": type(model).__name__,
        "seed": args.seed,
        "n_train": len(train),
        "n_test": 0 if test is None else len(test),
        "test_accuracy": None,
        "test_r2": None,
        "test_rmse": None,
        "test_targets": None,
        "test_reconstruction_error": None,
        "seconds": round(seconds, 3),
        "layers": measures.sparsity(model, train.X),
    }
    found = {} if test is None else measures.metrics(model, test)
    results |= {f"test_{key}": found[key] for key in found if f"test_{key}" in results}
    if test is not None and isinstance(model, MixedNormRBM):
        results |= likelihoods(model, test.X)
    with writing.printing_beside(out):
        if args.json:
            print(json.dumps(results, indent=2))
        else:
            _print(results, found)


def likelihoods(rbm: MixedNormRBM, X: Any) -> dict[str, float]:
    """Of held-out rows: the RBM's from both sides, and that of the same RBM with no weights."""
    found, alone = log_likelihood(rbm, X, n_steps=3000, random_state=0), copy.copy(rbm)
    W, _, a = rbm.parameters()
    alone._keep(Parameters(0 * W[:, :1], rbm.base_log_odds_, a[:1]))
    figures = found.value, found.lower, log_likelihood(alone, X).value
    return dict(zip(LIKELIHOODS, figures, strict=True))


def _free_name() -> Path:
    names = chain(["model.npz"], (f"model-{number}.npz" for number in count(2)))
    return next(path for path in map(Path, names) if not os.path.lexists(path))


def _classifier(args: Namespace) -> DBNClassifier:
    """The classifier that the flags ask for. A bad setting is refused before any data is read."""
    rbm = MixedNormRBM(**flags.chosen(args, flags.PRETRAINING))
    check_settings(rbm)
    get_backend(rbm.backend, rbm.device, rbm.precision)
    settings = flags.chosen(args, flags.FINETUNING)
    settings |= {"hidden_layer_sizes": args.layers} if args.layers else {}
    model = DBNClassifier(rbm=rbm, random_state=args.seed, verbose=not args.quiet, **settings)
    check_settings(model)
    if args.pretrained:
        model.pretrained = load(args.pretrained)
        if not isinstance(model.pretrained, DBN):
            raise ValueError(
                f"{args.pretrained} is not a DBN or a DBM. Train one with --unsupervised, "
                "or with --model dbm."
            )
        idle = [flag.name for flag in (*flags.PENALTY, *flags.LEARNING) if flag.name in args]
        warn_of_idle(idle + ["--layers"] * bool(args.layers), "with --pretrained")
    return model


def _read(args: Namespace, earlier: dict[str, Any] | None) -> Dataset:
    """DATA, with its features prepared like a pre-trained stack's, but with labels of its own."""
    like = earlier and earlier | {"label_type": None, "classes": None}
    framing = args.framing or ("photo" if args.model == "patches" else None)
    if (args.model == "patches") != (framing == "photo"):
        raise ValueError("--model patches and --framing photo only go with each other.")
    return reading.read(args.data, args, like, framing=framing)


def _choose_model(classifier: DBNClassifier, data: Dataset, args: Namespace) -> Any:
    given = [flag for flag in flags.FINETUNING if flag.name in args]
    if args.model and args.pretrained:
        raise ValueError(f"--model {args.model} does its own pre-training. Leave out --pretrained.")
    if args.model == "patches":
        warn_of_idle([flag.name for flag in given], "with --model patches")
        return _patch_model(data, args)
    if args.model:
        return _deep_model(classifier, data, args, given)
    if data.y_train is not None and not args.unsupervised:
        model: Any = classifier
        if data.y_train.dtype.kind == "f":
            model = _regressor(classifier, args)
        else:
            _check_labels(data.y_train, args.data)
            classifier.class_weight = _by_label(classifier.class_weight, data.y_train)
        idle = [flag.name for flag in given if flag.solver not in (None, model.solver)]
        warn_of_idle(idle, f"with --solver {model.solver}")
        return model
    if args.pretrained:
        raise ValueError("--pretrained fine-tunes a network, which needs labels. Give --label.")
    is_one_layer = not (args.layers or args.unsupervised) and are_plain_flags(data.X_train)
    if not args.unsupervised and args.label is None:
        kind = "an RBM" if is_one_layer else "a DBN"
        note(f"Found no labels, so training {kind}. If a column holds them, give --label.")
    warn_of_idle([flag.name for flag in given], "without labels")
    if is_one_layer:
        return classifier.rbm.set_params(random_state=args.seed, verbose=not args.quiet)
    settings = {name: getattr(classifier, name) for name in DBN().get_params()}
    return DBN(**settings)


def _deep_model(
    classifier: DBNClassifier, data: Dataset, args: Namespace, given: list[flags.Flag]
) -> Any:
    kind, named = DEEP_MODELS[args.model], f"--model {args.model}"
    if kind is GenerativeClassifier:
        if data.y_train is None or data.y_train.dtype.kind == "f" or args.unsupervised:
            raise ValueError(f"{named} needs classes. Give --label, and not --unsupervised.")
        _check_labels(data.y_train, args.data)
    idle = [flag.name for flag in given if flag.name not in JOINT_FLAGS]
    idle += [
        flag.name
        for flag in flags.LEARNING
        if kind is DBM and flag.name in args and flag.name not in FOR_ADAM
    ]
    warn_of_idle(idle, f"with {named}")
    settings = flags.chosen(args, [flag for flag in given if flag.name in JOINT_FLAGS])
    return kind(
        args.layers, rbm=classifier.rbm, random_state=args.seed, verbose=not args.quiet, **settings
    )


def _patch_model(data: Dataset, args: Namespace) -> PatchModel:
    """The default layers, or as many as --layers gives, with the flags' settings in each."""
    rbms = default_layers()
    if args.layers:
        like = [rbms[0]] + rbms[1:] * (len(args.layers) - 1)
        rbms = [
            clone(own).set_params(n_components=n) for own, n in zip(like, args.layers, strict=True)
        ]
    settings = flags.chosen(args, flags.PRETRAINING)
    if "penalty_strength" in settings:  # which a target would override
        settings = {"target_activation": None} | settings
    kind: Any = PatchFeatures
    if data.y_train is not None and not args.unsupervised:
        _check_labels(data.y_train, args.data)
        kind = PatchClassifier
    rbms = [rbm.set_params(**settings) for rbm in rbms]
    return kind(rbms, random_state=args.seed, verbose=not args.quiet)


def _regressor(classifier: DBNClassifier, args: Namespace) -> DBNRegressor:
    """A regressor with the settings that the flags gave, and otherwise with its own defaults."""
    for flag in flags.FINETUNING:
        if flag.name in args and flag.argument not in DBNRegressor().get_params():
            raise ValueError(
                f"{flag.name} needs classes, but the labels of {args.data} are a regression "
                "target. To take each value as a class, give --label-type str."
            )
    names = ["rbm", "pretrained", "random_state", "verbose", *flags.chosen(args, flags.FINETUNING)]
    names += ["hidden_layer_sizes"] * bool(args.layers)
    return DBNRegressor(**{name: getattr(classifier, name) for name in names})


def _by_label(class_weight: Any, y: np.ndarray) -> Any:
    """Weights that were typed beside the labels' names, keyed by the labels themselves."""
    if not isinstance(class_weight, dict):
        return class_weight
    classes = np.unique(y)
    labels = dict(zip(as_names(classes), classes.tolist(), strict=True))
    if unknown := [name for name in class_weight if name not in labels]:
        raise ValueError(f"--class-weight: no row has the label {unknown[0]!r}.")
    return {labels[name]: weight for name, weight in class_weight.items()}


def _check_labels(y: np.ndarray, source: str) -> None:
    if len(classes := np.unique(y)) < 2:
        raise ValueError(
            f"Every row of {source} has the label {classes.tolist()[0]!r}. A classifier needs two "
            "or more. To train without labels, give --unsupervised."
        )
    if pair := spelled_twice(as_names(classes)):
        warnings.warn(f"{pair} count as two classes.", stacklevel=2)


def _read_alike(
    source: str, data: Dataset, args: Namespace, labels: Path | None = None
) -> tuple[Part, Part | None]:
    """More rows, prepared as DATA's were. Once the columns are known, they need not be a table."""
    known = ("label",) * (data.preparation["label_position"] is not None)
    known += ("columns", "ignore") * bool(data.preparation.get("roles"))
    return reading.parts(reading.read(source, args, data, labels=labels, **dict.fromkeys(known)))


def _unlabelled(model: Any, data: Dataset, args: Namespace) -> Part | None:
    """The training part of --unlabelled. Any labels that it has are not used."""
    if not args.unlabelled:
        return None
    if not has_fit_parameter(model, "unlabelled"):
        raise ValueError(f"--unlabelled is for a classifier, but this is a {type(model).__name__}.")
    return _read_alike(args.unlabelled, data, args)[0]


def _needs_a_table(model: Any, parts: list[Any]) -> bool:
    """Whether any part has text or missing cells. The model sees only the training rows."""
    are_numbers = (holds_only_numbers(X) for X in parts if X is not None)
    return leaves_it_open(getattr(model, "rbm", model)) and not all(are_numbers)


def _split(data: Dataset, args: Namespace, model: Any) -> tuple[Part, Part | None]:
    """The rows to train on, and those to test on."""
    train, test = reading.parts(data)
    is_supervised = measures.needs_labels(model)
    if args.test:
        first, second = _read_alike(args.test, data, args, args.test_labels)
        test = first if second is None else second
        if is_supervised and test.y is None:
            raise ValueError(f"--test {args.test} has no labels. For such rows, use mnrbm predict.")
    elif test is not None and is_supervised and test.y is None:
        note(f"The test part of {args.data} has no labels, so it is not used.")
        test = None
    if test is not None or not args.holdout:
        return train, test
    held = held_out(train.y if is_classifier(model) else None, len(train), args.holdout)
    if not held.any():
        note("There is no test data, and there are too few rows to hold any out.")
        return train, None
    note(
        f"There is no test data, so holding out {held.sum():,} of the {len(train):,} rows. "
        "To train on them all, give --holdout 0."
    )
    return train.take(~held), train.take(held)


def held_out(y: np.ndarray | None, n_rows: int, share: float) -> np.ndarray:
    """A mask of that fraction of each class, but never all of one. It is the same in every run."""
    return hold_out(random_stream(0).permutation(n_rows), y, lambda size: round(share * size))


def _print(results: dict[str, Any], found: dict[str, Any]) -> None:
    print(f"Trained a {results['estimator']} on {results['n_train']:,} rows", end=" ")
    print(f"in {results['seconds']:.1f} s.")
    if LIKELIHOODS[0] in results:
        upper, lower, alone = (f"{results[key]:.2f}" for key in LIKELIHOODS)
        both = upper if upper == lower else f"{upper} by AIS, {lower} by reverse AIS"
        print(f"Test log-likelihood: {both}. Independent columns have {alone}.")
    for line in measures.headlines(found):
        print(f"Test {line} on {results['n_test']:,} rows")
    if found.get("targets", [])[1:]:
        print()
        print_table(*measures.target_table(found["targets"]))
    print()
    print_table(*measures.sparsity_table(results["layers"]))
