"""Fit the default RBM to standard sets of binary rows, and measure it on their test rows."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from mnrbm import MixedNormRBM, log_likelihood
from mnrbm.experiments.provenance import commit, hardware
from mnrbm.experiments.results import read_result, write_result


def measure(train: Any, test: Any) -> dict[str, Any]:
    started = time.perf_counter()
    rbm = MixedNormRBM(random_state=0).fit(train)
    seconds, settings = time.perf_counter() - started, rbm.resolved_params()
    found = log_likelihood(rbm, test, random_state=0)
    rates = (train.sum(axis=0) + 1) / (len(train) + 2)
    return {
        "shape": train.shape,
        "settings": {name: settings[name] for name in ("n_components", "weight_decay", "n_iter")},
        "seconds": seconds,
        "upper": found.value,
        "lower": found.lower,
        "stderr": found.stderr,
        "independent": float(np.mean(test @ np.log(rates) + (1 - test) @ np.log1p(-rates))),
        "commit": commit(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="an .npz with NAME_train and NAME_test for each")
    parser.add_argument("--out", type=Path, required=True, help="a JSON file to add to")
    args = parser.parse_args()
    arrays = np.load(args.sets)
    sets = read_result(args.out)["sets"] if args.out.exists() else {}
    for name in (key.removesuffix("_train") for key in arrays if key.endswith("_train")):
        if name not in sets:
            sets[name] = measure(*(arrays[f"{name}_{part}"] * 1.0 for part in ("train", "test")))
            print(name, sets[name], flush=True)
            write_result(args.out, {"hardware": hardware(), "sets": sets})


if __name__ == "__main__":
    main()
