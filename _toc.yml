format: jb-book
root: book/index.md
parts:
  - caption: Start
    chapters:
      - file: book/start/tour.ipynb
  - caption: The machine
    chapters:
      - file: book/machine/energy.ipynb
      - file: book/machine/markov_chains.ipynb
      - file: book/machine/contrastive_divergence.ipynb
      - file: book/machine/momentum.ipynb
  - caption: The penalty
    chapters:
      - file: book/penalty/mixed_norm.ipynb
      - file: book/penalty/overlap.ipynb
      - file: book/penalty/training.ipynb
      - file: book/penalty/sparsity.ipynb
  - caption: The network
    chapters:
      - file: book/network/stacking.ipynb
      - file: book/network/backpropagation.ipynb
      - file: book/network/conjugate_gradient.ipynb
      - file: book/network/classifier.ipynb
  - caption: Does the paper hold?
    chapters:
      - file: book/paper/reproduction.ipynb
      - file: book/paper/comparing.ipynb
      - file: book/paper/verdicts.ipynb
  - caption: What groups are good for
    chapters:
      - file: book/groups/steering.ipynb
      - file: book/groups/pruning.ipynb
      - file: book/groups/shapes.ipynb
      - file: book/groups/edges.ipynb
      - file: book/groups/contest.ipynb
  - caption: Other data
    chapters:
      - file: book/units/kinds.ipynb
      - file: book/units/gaussian.ipynb
      - file: book/units/columns.ipynb
      - file: book/units/categorical.ipynb
      - file: book/units/missing.ipynb
      - file: book/units/outliers.ipynb
      - file: book/units/one_table.ipynb
  - caption: Generating
    chapters:
      - file: book/generating/likelihood.ipynb
      - file: book/generating/bounds.ipynb
      - file: book/generating/generation.ipynb
      - file: book/generating/tempering.ipynb
      - file: book/generating/jumps.ipynb
      - file: book/generating/ising.ipynb
  - caption: Fine-tuning
    chapters:
      - file: book/deep/regression.ipynb
      - file: book/deep/linear.ipynb
      - file: book/deep/defaults.ipynb
      - file: book/deep/dropout.ipynb
      - file: book/deep/adam.ipynb
      - file: book/deep/smoothing.ipynb
      - file: book/deep/harder_rows.ipynb
      - file: book/deep/better_finetuning.ipynb
      - file: book/deep/few_labels.ipynb
      - file: book/deep/adversarial.ipynb
      - file: book/deep/collapse.ipynb
  - caption: Deep generative models
    chapters:
      - file: book/deep/belief_net.ipynb
      - file: book/deep/labels.ipynb
      - file: book/deep/wake_sleep.ipynb
      - file: book/deep/autoencoder.ipynb
      - file: book/deep/mean_field.ipynb
      - file: book/deep/joint_training.ipynb
      - file: book/deep/deep_penalty.ipynb
  - caption: Using it
    chapters:
      - file: book/using/your_data.ipynb
      - file: book/using/extending.ipynb
      - file: book/using/settings.ipynb
  - caption: Reference
    chapters:
      - file: book/reference/equations.md
      - file: book/reference/notation.md
      - file: book/reference/errata.md
      - file: book/reference/api.md
      - file: book/reference/cli.md
      - file: book/reference/data.md
      - file: book/reference/models.md
      - file: book/reference/performance.ipynb
      - file: book/reference/fused_step.ipynb
      - file: book/reference/fast_scores.ipynb
      - file: book/reference/contributing.md
      - file: book/reference/bibliography.md
