"""Cross-validating the penalties on data that is encoded once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loglinear.estimators.base import check_number
from loglinear.explain.listing import Listing
from loglinear.kernels.threads import Threads
from loglinear.solvers.driver import Run, checked, solve
from loglinear.solvers.stochastic import generator_of
from loglinear.training.encoding import Corpus

_TOLERANCE = 1e-4  # enough to rank penalties


def search(estimator: Any, corpus: Corpus, c1: Sequence[float], c2: Sequence[float], folds: int) -> Listing:
    """Each pair's held-out error rate and loss a label. `best` is the pair with the least of them, in that order."""
    if not corpus.is_local:
        raise ValueError("tune works in one process; tune on a sample, and then fit on the cluster")
    examples = sum(len(shard.weights) for shard in corpus.shards)
    check_number("cv", folds, 2, examples, whole=True)
    for value in (*c1, *c2):
        check_number("a penalty", value)
    # From the strongest down, where each optimum is a good start for the next.
    path = [(float(a), float(b)) for a in sorted(c1, reverse=True) for b in sorted(c2, reverse=True)]
    if not path:
        raise ValueError("c1 and c2 must each list at least one value")
    fold_of = generator_of(estimator.random_state).permutation(examples) % folds
    totals, weight = np.zeros((len(path), 2)), 0.0
    with Threads(estimator.n_jobs) as threads:
        for fold in range(folds):
            training, held_out = corpus.part(fold_of != fold), corpus.part(fold_of == fold)
            if not training.shards or not held_out.shards:
                continue
            problem = estimator._problem(training, threads)
            problem.tol = estimator.tol or _TOLERANCE
            test = estimator._objective(held_out, problem.objective.layout, threads, estimator._class_weights(training))
            weights, weight = np.zeros(problem.size), weight + test.total_weight
            for row, (problem.c1, problem.c2) in zip(totals, path, strict=True):
                name = checked(estimator.solver, problem)
                run = Run(weights * (name != "dual"))  # From zero, the dual beats any warm start.
                solve(name, problem, run, estimator.max_iter, estimator._on_step)
                weights = run.weights
                row += test.error_rate(weights) * test.total_weight, test.evaluate(weights).loss
    if not weight:
        raise ValueError("there are too few labelled examples to cross-validate")
    (error, loss), (c1s, c2s) = (totals / weight).T, np.array(path).T
    return Listing(
        {"c1": c1s, "c2": c2s, "error": error, "loss": loss}, best=path[np.lexsort((loss, error.round(12)))[0]]
    )
