format: jb-book
root: book/index.md
chapters:
  - file: book/start/tour.ipynb
  - file: book/machine/index.md
    sections:
      - file: book/machine/energy.ipynb
      - file: book/machine/markov_chains.ipynb
      - file: book/machine/contrastive_divergence.ipynb
      - file: book/machine/momentum.ipynb
  - file: book/penalty/index.md
    sections:
      - file: book/penalty/mixed_norm.ipynb
      - file: book/penalty/overlap.ipynb
      - file: book/penalty/training.ipynb
      - file: book/penalty/sparsity.ipynb
  - file: book/network/index.md
    sections:
      - file: book/network/stacking.ipynb
      - file: book/network/backpropagation.ipynb
      - file: book/network/conjugate_gradient.ipynb
      - file: book/network/classifier.ipynb
  - file: book/paper/index.md
    sections:
      - file: book/paper/reproduction.ipynb
      - file: book/paper/comparing.ipynb
      - file: book/paper/verdicts.ipynb
  - file: book/groups/index.md
    sections:
      - file: book/groups/steering.ipynb
      - file: book/groups/pruning.ipynb
      - file: book/groups/shapes.ipynb
      - file: book/groups/edges.ipynb
      - file: book/groups/patches.ipynb
      - file: book/groups/scenes.ipynb
      - file: book/groups/contest.ipynb
  - file: book/units/index.md
    sections:
      - file: book/units/kinds.ipynb
      - file: book/units/machine.ipynb
      - file: book/units/gaussian.ipynb
      - file: book/units/columns.ipynb
      - file: book/units/categorical.ipynb
      - file: book/units/missing.ipynb
      - file: book/units/outliers.ipynb
      - file: book/units/regression.ipynb
      - file: book/units/linear.ipynb
      - file: book/units/defaults.ipynb
      - file: book/units/counts.ipynb
      - file: book/units/topics.ipynb
  - file: book/generating/index.md
    sections:
      - file: book/generating/likelihood.ipynb
      - file: book/generating/bounds.ipynb
      - file: book/generating/generation.ipynb
      - file: book/generating/tempering.ipynb
      - file: book/generating/jumps.ipynb
      - file: book/generating/judging.ipynb
  - file: book/deep/index.md
    sections:
      - file: book/deep/regularisation.ipynb
      - file: book/deep/adversarial.ipynb
      - file: book/deep/few_labels.ipynb
      - file: book/deep/belief_net.ipynb
      - file: book/deep/labels.ipynb
      - file: book/deep/wake_sleep.ipynb
      - file: book/deep/autoencoder.ipynb
      - file: book/deep/mean_field.ipynb
      - file: book/deep/joint_training.ipynb
      - file: book/deep/deep_penalty.ipynb
  - file: book/using/index.md
    sections:
      - file: book/using/your_data.ipynb
      - file: book/using/settings.ipynb
      - file: book/using/extending.ipynb
  - file: book/reference/index.md
    sections:
      - file: book/reference/results.ipynb
      - file: book/reference/glossary.md
      - file: book/reference/notation.md
      - file: book/reference/equations.md
      - file: book/reference/errata.md
      - file: book/reference/api.md
        sections:
          - file: book/reference/estimators.md
          - file: book/reference/more_estimators.md
          - file: book/reference/functions.md
          - file: book/reference/fitting.md
      - file: book/reference/cli.md
      - file: book/reference/data.md
      - file: book/reference/models.md
      - file: book/reference/performance.ipynb
      - file: book/reference/fused_step.ipynb
      - file: book/reference/fast_scores.ipynb
      - file: book/reference/bibliography.md
