"""The flags that set the estimators' arguments. Their defaults are the estimators' own."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mnrbm.cli import values
from mnrbm.cli.values import number, one_of, or_auto, share, switch, whole
from mnrbm.fitting.defaults import BATCH_SIZES, DEFAULT_EPOCHS
from mnrbm.fitting.hardware import PRECISIONS
from mnrbm.fitting.pretraining import SCHEDULES
from mnrbm.generating.tempering import Tempering
from mnrbm.io.errors import Placeholder
from mnrbm.mixed_norm import RULES


class Flag(NamedTuple):
    """A flag, and the estimator's argument that it sets."""

    name: str
    argument: str
    read: Callable[[str], Any] | None  # None for a flag that takes no value
    metavar: str
    help: str
    solver: str | None = None  # the only solver that heeds it
    has_opposite: bool = False  # whether --no-NAME turns it off


def _flag(spec: str, read: Any, help: str, argument: str = "", solver: str | None = None) -> Flag:
    name, _, metavar = spec.partition(" ")
    return Flag(name, argument or name[2:].replace("-", "_"), read, metavar, help, solver)


def _choice(name: str, choices: Sequence[str], help: str, *more: Any) -> Flag:
    return _flag(f"{name} {{{','.join(choices)}}}", one_of(*choices), help, *more)


# Arguments of `load_dataset`, each of which has a flag of its name.
READER_OPTIONS = (
    *("label", "label_type", "columns", "ignore", "header", "separator", "decimal", "thousands"),
    *("sheet", "first_index", "encoding", "size", "framing", "image_shape", "n_features"),
    *("categories", "missing", "labels"),
)
PENALTY = (
    _flag("--penalty-strength X", number, "the penalty's weight; 0 gives plain RBMs"),
    _flag("--target-activation FRACTION", share, "steer that weight to this mean activation"),
    _flag("--group-size N", whole, "the hidden units in a group"),
    _flag("--overlap FRACTION", share, "what neighbouring groups share, as 0.2 or 20%"),
    _choice("--penalty-rule", tuple(RULES), "the true gradient, or the paper's printed rule"),
    _choice("--penalty-step", ("joint", "alternating"), "one step, or two as in Algorithm 1"),
)
LEARNING = (
    _flag(
        "--visible KINDS",
        values.kinds,
        "the visible units: pixels, binary, counts, table for a kind by column, gaussian, "
        "categorical, or as in zip=categorical,age=gaussian (default: by a look at the data)",
    ),
    _flag(
        "--pretrain-epochs N",
        whole,
        f"epochs for each layer (default: {DEFAULT_EPOCHS}, or more on small data)",
        "n_iter",
    ),
    _flag("--gibbs-steps K", or_auto(whole), "the k of CD-k", "n_gibbs_steps"),
    _flag("--persistent", None, "keep the Gibbs chains running between batches"),
    _flag("--jumps {auto,yes,no}", switch, "let persistent chains jump towards rows of the batch"),
    _flag(
        "--temperatures N", values.tempering, "parallel tempering, with N temperatures", "sampler"
    ),
    _flag("--sample-visible {auto,yes,no}", switch, "sample the chains' visible units"),
    _flag("--learning-rate X", or_auto(number), "the step size"),
    _choice("--learning-rate-schedule", ("auto", *SCHEDULES), "how it falls towards 0"),
    _flag("--momentum X", or_auto(number), "the momentum after the warm-up"),
    _flag("--warmup-momentum X", or_auto(number), "the momentum during the warm-up"),
    _flag("--warmup-epochs N", whole, "the length of the warm-up"),
    _flag("--weight-decay X", or_auto(number), "the L2 penalty on the weights"),
    _flag("--batch-size N", whole, "the rows in a batch"),
    _flag("--weight-scale X", number, "the standard deviation of the starting weights"),
    _choice("--visible-bias-init", ("log-odds", "zero"), "where the visible biases start"),
    _flag("--center {auto,yes,no}", switch, "train on the input minus its mean"),
    _flag(
        "--input-range RANGE",
        values.input_range,
        "the values that stand for 0 and 1: auto, LOW,HIGH, or per-feature for each column's "
        "own extremes",
    ),
)
HARDWARE = (
    _choice("--engine", ("auto", "plain", "fast"), "the book's own loop, or the same made fast"),
    _choice("--backend", ("numpy", "torch"), "the library that trains"),
    _flag("--device NAME", str, "PyTorch's device, such as cuda or mps"),
    _choice("--precision", PRECISIONS, "of the matrix products in pre-training and Adam"),
)
PRETRAINING = (*PENALTY, *LEARNING, *HARDWARE)
FINETUNING = (
    _flag(
        "--finetune-epochs N",
        whole,
        "epochs on all layers (default: by the solver and the data)",
        "n_iter",
    ),
    _choice("--solver", tuple(BATCH_SIZES), "conjugate gradient, or Adam with dropout"),
    _flag(
        "--finetune-batch-size N",
        whole,
        "rows (default: {cg} for cg, {adam} for adam)".format(**BATCH_SIZES),
        "batch_size",
    ),
    _flag("--top-epochs N", whole, "first epochs on the output layer alone", "n_top_iter", "cg"),
    _flag("--line-searches N", or_auto(whole), "for each batch", "n_line_searches", "cg"),
    _flag("--tol X", number, "stop at this training loss", solver="cg"),
    _flag("--finetune-learning-rate X", number, "the peak step size", "learning_rate", "adam"),
    _choice(
        "--finetune-schedule",
        ("cosine", "constant"),
        "how the step size changes",
        "learning_rate_schedule",
        "adam",
    ),
    _flag("--dropout FRACTION", values.dropout, "of all units, or INPUT,HIDDEN", solver="adam"),
    _flag("--label-smoothing FRACTION", share, "of each target, spread over all the classes"),
    _flag("--adversarial X", number, "the length of an adversarial perturbation", solver="adam"),
    _flag(
        "--virtual", None, "virtual adversarial training, which needs no labels", solver="adam"
    )._replace(has_opposite=True),
    _flag("--balance", None, "with --adversarial, keep the class proportions of the labels"),
    _flag("--stop-on-drift", None, "with --adversarial, stop when the class proportions drift"),
    _flag("--early-stopping", None, "keep the epoch that does best on a validation split")._replace(
        has_opposite=True
    ),
    _flag("--validation-fraction FRACTION", share, "the training rows in that split"),
    _flag("--patience N", whole, "stop after this many epochs without gain", "n_iter_no_change"),
    _flag("--standardize {auto,yes,no}", switch, "fine-tune on standardised input"),
    _flag("--linear {auto,yes,no}", switch, "add a linear model's scores to the network's"),
    _flag("--class-weight WEIGHTS", values.class_weight, "balanced, or as in cat=2,dog=0.5"),
)


def as_typed(value: Any) -> str:
    """A value as it is written after a flag."""
    if isinstance(value, Placeholder):
        return value.upper()
    if isinstance(value, Tempering):
        return str(value.n_temperatures)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ",".join(f"{key}={item}" for key, item in value.items())
    return ",".join(map(as_typed, value)) if isinstance(value, tuple | list) else str(value)


def default_of(argument: str, estimator: Any, regressor: Any = None) -> str:
    """An argument's default as the help shows it, with the regressor's if that differs."""
    default = getattr(estimator, argument)
    other = getattr(regressor, argument, default)
    more = "" if other == default else f"; for regression {as_typed(other)}"
    return f"(default: {as_typed(default)}{more})"


def add_flags(
    parser: ArgumentParser, title: str, flags: Sequence[Flag], estimator: Any, regressor: Any = None
) -> None:
    """Add a group of flags, whose help shows these estimators' defaults."""
    group = parser.add_argument_group(title)
    for flag in flags:
        default = getattr(estimator, flag.argument)
        text = (f"{flag.solver}: " if flag.solver else "") + flag.help
        if (flag.read or flag.has_opposite) and default is not None:
            text += f" {default_of(flag.argument, estimator, regressor)}"
        action = BooleanOptionalAction if flag.has_opposite else "store_true"
        kind: dict[str, Any] = (
            {"type": flag.read, "metavar": flag.metavar} if flag.read else {"action": action}
        )
        group.add_argument(
            flag.name, dest=flag.name, default=SUPPRESS, help=text.replace("%", "%%"), **kind
        )


def add_rbm_flags(parser: ArgumentParser, rbm: Any) -> None:
    """Add every flag that sets an argument of the RBM."""
    add_flags(parser, "the penalty", PENALTY, rbm)
    add_flags(parser, "pre-training", LEARNING, rbm)
    add_flags(parser, "hardware", HARDWARE, rbm)


def chosen(args: Namespace, flags: Sequence[Flag]) -> dict[str, Any]:
    """The estimator's arguments that the user has set."""
    return {flag.argument: getattr(args, flag.name) for flag in flags if flag.name in args}


def settings_of(estimator: Any, flags: Sequence[Flag]) -> list[tuple[str, str]]:
    """Each flag that this estimator heeds, with the value that its fit used, as it is typed."""
    solver = getattr(estimator, "solver", "adam")
    values = estimator.resolved_params()
    flags = [flag for flag in flags if flag.argument in values]
    heeded = {f.name: values[f.argument] for f in flags if f.solver in (None, solver)}
    if not isinstance(heeded.get("--temperatures"), Tempering):  # no flag gives another sampler
        heeded.pop("--temperatures", None)
    return [(name, "default" if v is None else as_typed(v)) for name, v in heeded.items()]
