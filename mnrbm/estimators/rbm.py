"""One restricted Boltzmann machine, as a scikit-learn transformer."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array, Parameters, sigmoid
from mnrbm.engine.batches import LayerInput, count_batches
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import Transformer
from mnrbm.estimators.generation import with_chains
from mnrbm.estimators.likelihood import Annealing, Likelihood, likelihood_of
from mnrbm.fitting import pretraining
from mnrbm.fitting.checks import check_rbm
from mnrbm.fitting.diagnostics import warn_of_trouble
from mnrbm.fitting.hardware import check_memory, training_backend, warn_if_slow
from mnrbm.fitting.loop import Phase, Record, TrainingData, one_epoch, undone_on_failure
from mnrbm.fitting.parts import own_units
from mnrbm.fitting.penalties import penalty_of, steering
from mnrbm.fitting.scores import row_scores, word_figures
from mnrbm.fitting.trials import best_prior
from mnrbm.generating.tempering import Tempering
from mnrbm.inputs.frames import input_names
from mnrbm.inputs.look import allows_missing
from mnrbm.momentum import at_rest
from mnrbm.registry import register
from mnrbm.training import State
from mnrbm.units.counts import word_step_sizes
from mnrbm.units.kinds import BERNOULLI, Units
from mnrbm.units.machine import Machine, block_gibbs


@register
class MixedNormRBM(Transformer):
    """A restricted Boltzmann machine with a mixed-norm penalty on its hidden activations.

    A setting that is left at "auto" comes from a recipe, which `resolved_params` shows.

    Parameters
    ----------
    n_components : int or "auto"
        The number of hidden units. "auto" is 500, but for flags from 20 to 400 by their shape.
    penalty_strength : float or "auto"
        λ of Eq. 12. 0 gives the plain RBM. "auto" is 0.1. For flags it is 0, unless another
        argument sets up a penalty or its groups.
    target_activation : float, optional
        Steer λ, from `penalty_strength` on, so that the mean activation ends here. Units that are
        rarer than this are spared. It warns if it ends 0.015 off, or with a tenth of them flat.
    group_size : int
        The number of consecutive units in a group.
    overlap : float
        The fraction of their units that neighbouring groups share, such as 0.2.
    groups : list of lists of int, or function, optional
        Your own groups, in the place of `group_size` and `overlap`, or a function from the
        number of units to them. They may overlap and differ in size.
    penalty : object, optional
        Your own penalty, in the mixed norm's place, with methods `value(p)` and `gradient(p)`.
    penalty_rule : {"gradient", "printed", "printed-descent"}
        The true gradient, Eq. 16–17 as printed, or those with their sign corrected.
    penalty_step : {"joint", "alternating"}
        One step for likelihood and penalty, or one for each as in Algorithm 1.
    n_gibbs_steps : int or "auto"
        The k of CD-k.
    persistent : bool, optional
        Keep `batch_size` Gibbs chains running, and do not restart them at the data. By default
        only for a table and for flags. True brings a recipe of its own.
    jumps : "auto" or bool
        Offer persistent chains of binary units a jump towards a row of each batch, so that they
        weigh distant modes rightly. Such chains run in NumPy, whatever the backend.
    sample_visible : "auto" or bool
        Sample the chains' visible units. "auto" does if persistent, if k > 1, or for a table.
    learning_rate : float or "auto"
        The step size, on the batch's mean update. Under the paper's recipe, training lowers
        "auto" from 0.1 if the input is much wider than the paper's images.
    learning_rate_schedule : {"auto", "constant", "linear", "cosine"}
        The last two lower the rate towards 0 over the epochs of `fit`. After such a fit,
        `partial_fit` takes a tenth of the rate.
    momentum : float or "auto"
        The fraction of its velocity that a step keeps, after the first `warmup_epochs`.
    warmup_momentum : float or "auto"
        The momentum during those epochs.
    warmup_epochs : int
        The length of that warm-up. Each `partial_fit` counts as an epoch.
    weight_decay : float or "auto"
        The L2 penalty on the weights. For flags, trials on held-out rows choose it. Otherwise
        the recipe for chains sets it by the shape of the data.
    batch_size : int
        The rows in a batch. Leftover rows join the last one.
    n_iter : int, optional
        Epochs. By default 50, or as many as make the recipe's updates: 500 in the paper's, 1,000
        for tables and 2,000 for chains; for counts from 1,000 to 3,000. Flags get 300, within
        bounds on the updates. 0 leaves the random start.
    weight_scale : float
        The standard deviation of the starting weights.
    visible_bias_init : {"log-odds", "zero"}
        Start the visible biases at the data's smoothed log-odds, or at 0.
    center : "auto" or bool
        Train on input minus its mean. "auto" does if the scaled mean is above 0.4, or if
        the chains are persistent.
    input_range : "auto", "per-feature" or (low, high)
        For binary units, the values that stand for 0 and 1. "auto" leaves data that fill [0, 1]
        alone, and otherwise takes the extremes. To give a range is to ask for binary units.
    visible : "pixels", "binary", "counts", "table", a kind of column, dict or object, optional
        The visible units. By default the data decide, and `data_kind_` says how. "pixels" and
        "binary" read every value as a probability. "counts" is the replicated softmax, for the
        word counts of documents. "table", or "auto", gives each column a kind
        of its own, and takes NaN for a missing cell. "gaussian" or "categorical" is that kind for
        all columns, and a dict gives kinds to some, by name or position.
        Units of your own have the methods of `BinaryUnits`. Unless they extend that class, their
        biases start at 0, and input_range="auto" leaves the input as it is.
    hidden : "binary" or Units
        The hidden units. Your own need `log_sum` and `slope`, and take neither `engine="plain"`,
        a printed rule nor a `target_activation`.
    sampler : object, optional
        `Tempering`, or your own negative phase with a method `run(x, chains, theta, units, rng)`.
        It takes the place of `persistent`, `jumps`, `n_gibbs_steps` and `sample_visible`.
    engine : {"auto", "plain", "fast"}
        "plain" trains with the book's own loop, in NumPy whatever the backend. "fast", which
        "auto" chooses, takes the same steps with the same random numbers, and rounds otherwise.
    backend : {"numpy", "torch"}
        The fast engine's library, for training and for the chains of `sample`, `inpaint` and AIS.
        Fitted attributes, `transform` and scores are always NumPy's.
    device : str or torch.device
        PyTorch's device, such as "cpu", "cuda" or "mps".
    precision : {"float32", "bfloat16"}
        The type of the large matrix products alone; weights and velocities stay float32.
        "bfloat16" needs PyTorch, and warns if the hardware would make it slower.
    random_state : int or RandomState, optional
        One seed gives one model, for a given machine, installation, backend and thread count.
    warm_start : bool
        Let `fit` carry on from the last fit, for as many epochs again.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        The weights, one filter a row. They act on the input as scaled or encoded.
    visible_names_ : list of str
        The name of each column of `components_`.
    data_kind_ : {"pixels", "binary", "counts", "table"}
        What the training rows were taken for.
    encoder_ : object
        What turns rows into visible units and back. `data_kind_`, `input_range_`, `columns_`
        and `length_` are read from it.
    intercept_hidden_, intercept_visible_ : array
        The biases a and b. For counts, the bias that grows with a document's length is part of
        each word's weight, and a is 0 unless there is a `target_activation`.
    base_log_odds_ : array
        The visible biases that alone match the training rows' mean. Chains start from them.
    chains_ : array of shape (n_chains, n_components)
        The hidden states of any persistent chains, over the last epochs. `sample` starts there.
    groups_ : list of lists of int
        The units of each group.
    penalty_strength_ : float
        The λ that training has reached, which only a target changes.
    input_range_ : (low, high)
        The range that was chosen: two numbers, or two arrays if per feature. None if the
        input is not scaled.
    columns_ : list of dict
        For a table: each column's `kind`, and how its cells are encoded.
    length_ : int
        For counts: the mean length of a document, which `sample` and `inverse_transform` give.
    variances_ : array
        The learnt variances of the standardised columns: first the Gaussian, then the heaped.
    swap_rates_ : array of shape (n_temperatures - 1,)
        Under `Tempering`: the fraction of swaps that each pair of neighbouring temperatures took.
    n_iter_ : int
        The epochs trained so far.
    history_ : list of dict
        One entry an epoch.
    """

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        penalty_strength: float | str = "auto",
        target_activation: float | None = None,
        group_size: int = 20,
        overlap: float = 0.0,
        groups: Any = None,
        penalty: Any = None,
        penalty_rule: str = "gradient",
        penalty_step: str = "joint",
        n_gibbs_steps: int | str = "auto",
        persistent: bool | None = None,
        jumps: str | bool = "auto",
        sample_visible: str | bool = "auto",
        learning_rate: float | str = "auto",
        learning_rate_schedule: str = "auto",
        momentum: float | str = "auto",
        warmup_momentum: float | str = "auto",
        warmup_epochs: int = 5,
        weight_decay: float | str = "auto",
        batch_size: int = 100,
        n_iter: int | None = None,
        weight_scale: float = 0.1,
        visible_bias_init: str = "log-odds",
        center: str | bool = "auto",
        input_range: Any = "auto",
        visible: Any = None,
        hidden: Any = "binary",
        sampler: Any = None,
        engine: str = "auto",
        backend: str = "numpy",
        device: Any = "cpu",
        precision: str = "float32",
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components, self.penalty_strength = n_components, penalty_strength
        self.target_activation = target_activation
        self.group_size, self.overlap, self.groups = group_size, overlap, groups
        self.penalty, self.penalty_rule, self.penalty_step = penalty, penalty_rule, penalty_step
        self.n_gibbs_steps, self.persistent, self.jumps = n_gibbs_steps, persistent, jumps
        self.sample_visible, self.input_range = sample_visible, input_range
        self.learning_rate, self.learning_rate_schedule = learning_rate, learning_rate_schedule
        self.momentum, self.warmup_momentum = momentum, warmup_momentum
        self.warmup_epochs, self.weight_decay = warmup_epochs, weight_decay
        self.batch_size, self.n_iter, self.center = batch_size, n_iter, center
        self.weight_scale, self.visible_bias_init = weight_scale, visible_bias_init
        self.visible, self.hidden = visible, hidden
        self.sampler, self.warm_start = sampler, warm_start
        self.engine, self.backend, self.device = engine, backend, device
        self.precision, self.random_state, self.verbose = precision, random_state, verbose

    def partial_fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call fixes the input range.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows of this epoch.
        y : None
            Ignored.
        sample_weight : array of shape (n_rows,), optional
            As for `fit`. The weights of one call are not compared with those of another.
        """
        with undone_on_failure(self):
            rows = self._input(X, sample_weight, is_part=True)
            self._unresolve()
            settings, share = self._prepare(rows, n_rows=np.inf), 1.0
            if self._progress_.is_finished:  # full steps would shake up what a long fit has learnt
                is_annealed = settings["learning_rate_schedule"] != "constant"
                share = min(1, rows.n_seen / self.batch_size) * (0.1 if is_annealed else 1)
            one_epoch(self._phase(rows, None, settings, lambda n_done: share), 0)
        return self

    def gibbs(self, X: Any) -> Array:
        """One step of a Gibbs chain from each row, on the input's scale. Each call differs.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows at which the chains stand.
        """
        machine = self._machine()
        self._n_gibbs_calls_ += 1
        rng = random_stream(self._progress_.seed, 0, self._n_gibbs_calls_)
        x = self._apply(lambda x: block_gibbs(x, machine.given(x), rng), X, self._n_features_out)
        return self._decoded(x, "drawn", X)

    def free_energy(self, X: Any) -> Array:
        """F(x) of each scaled row, in nats. The model finds rows with lower values likelier.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        machine, encoder = self._machine(), self.encoder_
        log_scale = encoder.log_scale()

        def energy(x: Array) -> Array:  # a transformed column is thinner where it is stretched
            return machine.free_energy(x) + encoder.log_stretches(x).sum(axis=1) - log_scale

        found = self._apply(energy, X, self._n_features_out)
        return found + encoder.surprises(self._checked(X)).sum(axis=1, dtype=found.dtype)

    def score_samples(self, X: Any) -> Array:
        """The exact pseudo-log-likelihood of each row, in nats a row. Nothing is random.

        For counts, it is the log-probability of each half of a document's words given the other.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data. For binary units they are thresholded at its
            middle. A missing cell adds no term, and stands at its best guess in the others.
        """
        return row_scores(self._checked(X), self.encoder_, self._machine())

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`, in nats a row. Higher is better.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        y : None
            Ignored.
        """
        return float(self.score_samples(X).mean())

    def metrics(self, X: Any, y: Any = None) -> dict[str, Any]:
        return word_figures(self._checked(X), self.encoder_, self._machine()) or super().metrics(X)

    def parameters(self) -> Parameters:
        """W, b and a, as the book's functions take them."""
        check_is_fitted(self)
        return Parameters(self.components_.T, self.intercept_visible_, self.intercept_hidden_)

    @property
    def visible_names_(self) -> list[str]:
        check_is_fitted(self)
        names = input_names(self) or [f"feature {i}" for i in range(self.n_features_in_)]
        return self.encoder_.unit_names(names)

    @property
    def penalty_strength_(self) -> float:
        check_is_fitted(self)
        return float(self._steering_[1] if hasattr(self, "_steering_") else self._strength())

    @property
    def length_(self) -> int:
        return self.encoder_.length

    def _layers(self) -> list[Any]:
        return [self] if hasattr(self, "components_") else []

    def _size(self) -> int:
        return self._settings()["n_components"]

    def _strength(self) -> float:
        return self._settings()["penalty_strength"]

    def _visible_units(self) -> Units:
        units = own_units(self.visible) or self.encoder_.units()
        return units.with_variance(self.variances_) if hasattr(self, "variances_") else units

    def _own_hidden_units(self) -> Units:
        return own_units(self.hidden) or BERNOULLI

    def _machine(self) -> Machine:
        theta = self.parameters()
        return Machine(theta, self._visible_units(), self._own_hidden_units(), self.base_log_odds_)

    def _likelihood(self, X: Any, annealing: Annealing) -> Likelihood:
        return likelihood_of(self, X, annealing)

    def _check_settings(self) -> None:
        check_rbm(self, self._settings())

    def _allows_missing(self) -> bool:
        return allows_missing(self)

    def _extends(self, earlier: Any) -> bool:
        return self.n_iter == earlier.n_iter or (self.n_iter or 0) > (earlier.n_iter or 0)

    def _draw_seed(self) -> int:
        """An integer is used as it is, as a stack does, so a layer can be refitted on its own."""
        drawn = super()._draw_seed()
        return int(self.random_state) if isinstance(self.random_state, Integral) else drawn

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        rows = self._input(data.X, data.sample_weight)
        if not self._layers():
            self._settings_ |= best_prior(self, rows)
        yield self._pretraining(rows, rows.alike(self._validation_rows(data)))
        self._diagnose(rows)

    def _input(self, X: Any, sample_weight: Any, is_part: bool = False) -> LayerInput:
        self._check_settings()
        backend = training_backend(self)
        chosen = self._select(X, self, sample_weight, is_part=is_part)
        return LayerInput(chosen.X, backend, row_weights=chosen.weights)

    def _pretraining(self, rows: LayerInput, validation: LayerInput | None = None) -> Phase:
        """Its one phase. It starts the machine at once, unless training has begun."""
        n_batches = count_batches(rows.n_seen, self.batch_size)
        settings = self._prepare(rows, n_rows=rows.n_seen, n_batches=n_batches)
        schedule = pretraining.SCHEDULES[settings["learning_rate_schedule"]]
        return self._phase(rows, validation, settings, lambda n: schedule(n / settings["n_iter"]))

    def _prepare(self, rows: LayerInput, **facts: Any) -> dict[str, Any]:
        """Resolve the settings for these rows, and give the machine its start unless it has one."""
        size = self._settings(width=rows.width, **facts)["n_components"]
        if (has_begun := bool(self._layers())) and len(self.components_) != size:
            raise ValueError("n_components has changed since training began. Call fit to restart.")
        check_memory([rows.width, size], copies=6)
        warn_if_slow(rows.backend)
        rows.keep_if_worthwhile()
        units, hidden, seed = self._visible_units(), self._own_hidden_units(), self._progress_.seed
        if not has_begun:
            self.base_log_odds_ = units.base_bias(mean := rows.mean(), rows.n_seen)
            facts["brightness"] = mean.mean()
        if units.is_binary and not rows.below:
            facts["base_rates"] = sigmoid(self.base_log_odds_)
        settings = self._resolve(units=units, width=rows.width, **facts)
        if not has_begun:
            base = self.base_log_odds_
            start = pretraining.random_start(settings, units, hidden, mean, base, seed)
            self._offset_, self._n_gibbs_calls_, self.n_iter_ = start.offset, 0, 0
            self._keep(start.theta)
            if start.units:
                self.variances_ = start.units.variance
        elif settings["persistent"] and self._progress_.optimiser is None:
            chains = pretraining.chains_at_the_data(self._machine(), rows, self.batch_size, seed)
            self._progress_ = replace(self._progress_, optimiser=chains)
        return settings

    def _phase(
        self,
        rows: LayerInput,
        validation: LayerInput | None,
        settings: dict[str, Any],
        share: Callable[[int], float],
    ) -> Phase:
        """Epochs on these rows. `share` is the part of the rate that is left after so many."""
        hidden, seed = self._own_hidden_units(), self._progress_.seed
        usual = pretraining.step_settings(settings, penalty_of(self, rows.backend), hidden)
        if settings["has_unit_rates"] and not hasattr(self, "_step_sizes_"):
            self._step_sizes_ = word_step_sizes(rows.mean(power=2))

        def train(n_done: int, optimiser: Any) -> tuple[Record, Any]:
            step = replace(usual, learning_rate=usual.learning_rate * share(n_done))
            if self.n_iter_ < self.warmup_epochs:
                step = replace(step, momentum=settings["warmup_momentum"])
            machine, engine = self._machine(), self.engine
            with pretraining.epoch_backend(machine, rows, step, engine) as backend:
                with steering(self, step, rows.backend, engine) as step:
                    state = self._training_state(machine, optimiser)
                    new = pretraining.train_epoch(state, rows, step, hidden, seed, engine, backend)
                self._keep(new.theta, new.units)
                self.n_iter_ = new.epoch
                if settings["persistent"]:
                    kind = np.uint8 if hidden is BERNOULLI else np.float32
                    self.chains_ = with_chains(self, new.chains.astype(kind))
                else:  # those of an earlier fit no longer suit the weights
                    self.__dict__.pop("chains_", None)
                if isinstance(self.sampler, Tempering):
                    self.swap_rates_ = self.sampler.swap_rates(new.chains)
                figures = pretraining.epoch_record(self._machine(), rows, validation, backend)
            return {"epoch": new.epoch} | figures, (new.velocity, new.penalty_velocity, new.chains)

        return Phase(self, {"phase": "pretrain", "layer": 0}, settings["n_iter"], train)

    def _training_state(self, machine: Machine, optimiser: Any) -> State:
        """A loaded model holds its velocities as plain tuples."""
        theta, units, *_ = machine
        velocity, of_penalty, chains = optimiser or (at_rest(theta), None, None)
        velocities = Parameters(*velocity), Parameters(*of_penalty) if of_penalty else None
        own, sizes = None if units is BERNOULLI else units, getattr(self, "_step_sizes_", None)
        return State(theta, *velocities, self._offset_, chains, self.n_iter_, own, sizes)

    def _keep(self, theta: Parameters, units: Units | None = None) -> None:
        """Take on these parameters, and any variances that the visible units have learnt."""
        W, self.intercept_visible_, self.intercept_hidden_ = theta
        self.components_ = W.T
        if units and hasattr(self, "variances_"):
            self.variances_ = units.variance.astype(np.float32)

    def _diagnose(self, rows: LayerInput) -> None:
        if self.n_iter_:
            warn_of_trouble(self, self._own_hidden_units(), rows)
