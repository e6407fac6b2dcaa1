"""An estimator that trains one RBM, and puts it to a use."""

from collections.abc import Iterator

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from mnrbm.estimators.dbn import StackEstimator
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.loop import Phase, TrainingData, fitted_state, restore
from mnrbm.fitting.trials import best_size
from mnrbm.inputs.arguments import of_rbm
from mnrbm.io.errors import Argument, ArgumentError


class OneLayer(StackEstimator):
    """Its `rbm` is a template, or in a `FrozenEstimator` a machine that is used as it is."""

    @property
    def verbose(self) -> bool:  # type: ignore[override]
        return getattr(self.rbm, "verbose", False)

    @property
    def rbm_(self) -> MixedNormRBM:
        return self.rbms_[0]

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        given = self.rbm.estimator if isinstance(self.rbm, FrozenEstimator) else self.rbm
        if not isinstance(given, MixedNormRBM | None):
            raise ArgumentError(Argument("rbm"), f" must be a MixedNormRBM, not {given!r:.60}.")
        if given is not None and given is not self.rbm:
            given.transform(data.X)  # only to check that it is fitted, and suits these rows
            return self._show(given)
        rbm = self._prepared(self._default_rbm() if given is None else clone(given))
        if self._layers():
            rbm.n_components = rbm.n_components or self.rbm_.n_components
            restore(rbm, fitted_state(self.rbm_))
        elif rbm.n_components is None:
            rbm.n_components = best_size(rbm, data.X, data.sample_weight)
        for phase in rbm._phases(data):
            self._show(rbm)
            yield phase

    def _prepared(self, rbm: MixedNormRBM) -> MixedNormRBM:
        return rbm

    def _show(self, rbm: MixedNormRBM) -> None:
        """Read rows as the machine does. The two share one history."""
        shared = {name: getattr(rbm, name) for name in ("history_", "_progress_")}
        restore(self, rbm._reading() | shared | {"rbms_": [rbm], "_settings_": {}})


def default_rbm() -> MixedNormRBM:
    """The template of the imputer and the detector. Trials choose its size."""
    return MixedNormRBM(None, visible="table", penalty_strength=0, persistent=False)


class TableLayer(OneLayer):
    """Its template gets `visible="table"`, unless it has chosen other units."""

    def _allows_missing(self) -> bool:
        return True

    def _default_rbm(self) -> MixedNormRBM:
        return default_rbm()

    def _prepared(self, rbm: MixedNormRBM) -> MixedNormRBM:
        if rbm.visible == "counts":
            raise ArgumentError(
                f"{type(self).__name__} takes no ", of_rbm("visible", "counts"), "."
            )
        rbm.visible = "table" if rbm.visible is None or not rbm._allows_missing() else rbm.visible
        rbm.random_state = rbm.random_state if self.random_state is None else self.random_state
        return rbm
