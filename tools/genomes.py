"""Fit RBMs to human haplotypes, and judge their samples beside the published ones."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from mnrbm import MixedNormRBM, compare_samples, sample
from mnrbm.experiments.provenance import commit, hardware
from mnrbm.experiments.results import write_result
from mnrbm.generating.judging import on_principal_axes

RECIPES: dict[str, dict[str, Any]] = {"paper's": {"persistent": False}, "default": {}}
N_DRAWN = 500  # points of each kind in the figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genomes", type=Path, help="an .npz with train, test and published_rbm")
    parser.add_argument("--out", type=Path, required=True, help="a JSON file")
    args = parser.parse_args()
    arrays = np.load(args.genomes)
    train, test, published = (arrays[name] * 1.0 for name in ("train", "test", "published_rbm"))
    made, seconds, axes = {"published": published}, {}, {}
    shown = np.random.default_rng(0).permutation(len(test))[:N_DRAWN]
    for name, settings in RECIPES.items():
        started = time.perf_counter()
        rbm = MixedNormRBM(random_state=0, **settings).fit(train)
        seconds[name] = time.perf_counter() - started
        made[name] = sample(rbm, len(test), random_state=0)
        points = on_principal_axes(made[name], test, 2)
        axes[name], axes["real"] = (own[shown].round(2).tolist() for own in points)
    figures = {name: compare_samples(rows, train, test).to_dict() for name, rows in made.items()}
    record = {"hardware": hardware(), "commit": commit(), "seconds": seconds, "figures": figures}
    write_result(args.out, record | {"axes": axes})


if __name__ == "__main__":
    main()
