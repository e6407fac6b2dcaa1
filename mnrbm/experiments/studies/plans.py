"""What a study is asked for, and how it makes a run of one of its data sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from mnrbm.experiments.runs import Run
from mnrbm.io.datasets import Dataset


@dataclass(frozen=True)
class Scale:
    """How large the networks are, and how long they train."""

    layers: tuple[int, ...]
    pretrain_epochs: int
    finetune_epochs: int
    is_quick: bool = False

    def applied_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Settings that have their own number of epochs, with a fifth of them if quick."""
        return settings | {"n_iter": -(-settings["n_iter"] // 5)} if self.is_quick else settings


FULL = Scale((500, 500, 2000), 50, 10)  # the study "finetune-epochs" is the ground for the 10
QUICK = Scale((100, 100, 200), 10, 3, is_quick=True)


class Choice(NamedTuple):
    """What tells one run of a study from the others."""

    dataset: str  # a name, or NAME=PATH
    rule: str
    seed: int
    architecture: str
    scale: Scale

    def run(self, study: str, model: Any, read: Callable[..., Dataset], **more: Any) -> Run:
        """The run of this model. `read` loads the data set from its path, or else by its name."""
        name, _, path = self.dataset.partition("=")
        more["notes"] = ({"data": path} if path else {}) | more.get("notes", {})
        data = partial(read, path or name)
        return Run(study, name, self.architecture, self.seed, model, data, **more)


class Plan(NamedTuple):
    """The data sets, penalty rules and seeds for which a study lists its runs."""

    datasets: Sequence[str]
    rules: Sequence[str]
    seeds: Sequence[int]
    scale: Scale

    def choices(self, *architectures: str) -> list[Choice]:
        """Every combination. Only a mixed-norm ("MN") model runs under a printed rule."""
        return [
            Choice(dataset, rule, seed, name, self.scale)
            for dataset, rule, seed, name in product(*self[:3], architectures)
            if name.startswith("MN ") or rule == "gradient"
        ]

    def whatever_the_rule(self, *architectures: str) -> list[Choice]:
        """Every combination, for a study that does not vary the rule."""
        return self._replace(rules=["gradient"]).choices(*architectures)
