"""The compact method: a decision list that minimises loss plus a size penalty, found by local search.

1. `screening`: cross-validated trees estimate the noise, which sets the penalty. Wide tables lose columns,
   and `core.many_values` pools the values that may be luck.
2. `boosting`, `augmentation`, `soft_labels`: distillation. Gradient-boosted trees smooth noisy labels, and label
   synthetic rows between the real ones.
3. `candidates`: the pruned paths of all those trees are the candidate rules.
4. `local_search` inserts candidates greedily and backfits: each rule in turn is taken out, improved by hill climbing
   on its conditions (`refine`), and put back at its best position if it still pays.
5. `schedule` runs rounds of that at a falling penalty. `method` restarts it from perturbed lists (iterated local
   search), and then adds candidates from trees grown on the remaining errors.
6. `rules.exact_cuts` moves the cuts from the edges of bins to the real values.

The objective is in `core.objective`, and the constants are in `tuning`.
"""
