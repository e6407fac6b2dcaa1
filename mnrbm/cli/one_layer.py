"""What impute and outliers share: one RBM, which is trained on the rows or was saved before."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mnrbm.cli import fitting, flags, reading, values, writing
from mnrbm.cli.messages import warn_of_idle
from mnrbm.estimators.base import check_settings
from mnrbm.estimators.one_layer import OneLayer, default_rbm
from mnrbm.io.datasets import Dataset
from mnrbm.report.parts import Part
from mnrbm.store.kinds import Kind
from mnrbm.store.models import load

TRAINING = ("--units", "--save", "--checkpoint")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that both commands have."""
    parser.usage = "%(prog)s DATA [options]"
    add, rbm = parser.add_argument, default_rbm()
    add("data", metavar="DATA", help=reading.DATA_HELP)
    writing.add_output(parser, "FILE", "a CSV file (default: -, for standard output)")
    add("--model", type=reading.path, help="use this saved model, and do not train on DATA")
    add("--save", type=writing.destination, metavar="MODEL", help="save the model that is trained")
    add("--units", type=values.whole, metavar="N", help="hidden (default: chosen by trials)")
    fitting.add_arguments(parser)
    reading.add_part(reading.add_reader_options(parser))
    flags.add_rbm_flags(parser, rbm)


def model_and_rows(
    model: OneLayer, args: Namespace, output: Kind, **options: Any
) -> tuple[Any, Part, Dataset]:
    """`model` trained on DATA or else the saved one, the rows, and their source."""
    inputs, force = reading.inputs(args), args.force
    writing.check_output("--out", args.out, *inputs, args.save, kind=output, force=force)
    if args.model:
        given = [name for name in TRAINING if getattr(args, name[2:]) is not None]
        warn_of_idle(given + [f.name for f in flags.PRETRAINING if f.name in args], "with --model")
        if not isinstance(saved := load(args.model), type(model)):
            raise ValueError(
                f"{args.model} holds {type(saved).__name__}, not {type(model).__name__}. "
                "Make one with this command's --save."
            )
        part, data = reading.read_for(saved, args, **options)
        return saved, part, data

    if args.save and writing.is_standard_output(args.save) and writing.is_standard_output(args.out):
        raise ValueError("--save and the table cannot both go to standard output. Give --out.")
    writing.check_output("--save", args.save, *inputs, kind=Kind.MODEL, force=force)
    fitting.check_checkpoint(args, *inputs, args.out, args.save)
    rbm = default_rbm().set_params(**flags.chosen(args, flags.PRETRAINING))
    check_settings(rbm.set_params(verbose=not args.quiet, n_components=args.units or 1))
    rbm.n_components = args.units
    # The label is one more column, which may have holes or be odd, unless the user sets it aside.
    options["label"] = False if args.label is None else args.label
    data = reading.read(args.data, args, **options)
    part = reading.by_name(reading.chosen_part(data, args), data)
    fitting.fit(
        model.set_params(rbm=rbm, random_state=args.seed),
        part.X,
        None,
        args,
        sample_weight=part.weights,
    )
    if args.save:
        fitting.save_somewhere(model, args.save, data.preparation)
    return model, part, data
