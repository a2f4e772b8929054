"""Statistics of an unpenalised logistic regression: whether it has an optimum, and its standard errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from loglinear.features.table.attributes import AND
from loglinear.features.union import parts_of
from loglinear.objectives.curvature.hessian import Hessian, cholesky_solver
from loglinear.objectives.protocols import SupportsDesign
from loglinear.solvers.driver import Run, solve
from loglinear.solvers.newton import exact_step
from loglinear.solvers.problem import Problem
from loglinear.training.encoding import EncodedCorpus

_MOST_WEIGHTS = 2_000
_MAIN, _CROSS, _REFERENCE = range(3)


def is_separated(problem: Problem[SupportsDesign], weights: np.ndarray) -> bool:
    """Whether the features separate some classes perfectly, so that there is no finite optimum.

    At an optimum Newton's step vanishes. Under separation it still moves some log odds by about 1.
    """
    objective = problem.objective
    if not objective.error_rate(weights):
        return True
    if problem.size > _MOST_WEIGHTS:
        return False
    # Unless these weights are near an optimum, solve again from zero, so that the answer is the same for any solver.
    gradient = problem.evaluate(weights).gradient
    if objective.largest_change(step := exact_step(problem, weights, gradient)) < 1e-3 and np.any(step):
        return False
    run = Run(np.zeros(problem.size))
    solve("newton", replace(problem, tol=1e-9, nonnegative=False), run)
    step = exact_step(problem, run.weights, problem.evaluate(run.weights).gradient)
    return not objective.error_rate(run.weights) or objective.largest_change(step) > 0.1


def coefficient_statistics(
    problem: Problem[SupportsDesign], weights: np.ndarray, corpus: EncodedCorpus
) -> dict[str, Any] | None:
    """The coefficients, relative to the first class and to each column's reference level, and their standard errors.

    The result is None if there are too many weights, if some are tied, or if a term lacks a weight for some class.
    """
    design = problem.objective.design
    classes, columns = design.labels, np.unique(design.slots[0])
    if problem.size > _MOST_WEIGHTS or design.layout.owners is not None or problem.size != len(columns) * classes:
        return None
    names_by_table = {
        "nodes": corpus.names.nodes.names(),
        "matrix": corpus.features.column_names(),
        "bias": ["intercept"],
    }
    terms = np.array([term for name in design.layout.tables for term in names_by_table[name]], object)[columns]
    levels = [part.levels() for part in parts_of(corpus.features) if hasattr(part, "levels")]
    present = set(terms)
    by_column = [[name for name in names if name in present] for each in levels for names in each.values()]
    references = [names[0] for names in by_column if names]
    ranks = _ranks(terms.tolist(), {name for names in by_column for name in names}, references)

    matrix, shifts = problem.objective.hessian(weights)
    centred = weights.copy()
    if shifts is not None:
        centred[-classes:] += shifts @ weights
    index = np.arange(problem.size).reshape(-1, classes)
    if classes > 1:
        centred, index = centred - centred[index[:, 0]].repeat(classes), index[:, 1:]
    first = np.roll(np.arange(len(terms)), int(problem.free > 0))  # The intercept, and then the others.
    order = sorted(first.tolist(), key=ranks.__getitem__)
    independent = _independent(matrix[np.ix_(index[order, 0], index[order, 0])])
    kept = np.sort(np.array(order)[independent])
    dropped = np.setdiff1d(order, kept)

    own, others = index[kept].reshape(-1), index[dropped].reshape(-1)
    inverse = cholesky_solver(matrix[np.ix_(own, own)])
    # What the dropped columns contributed is a combination of the kept ones.
    estimates = centred[own] + inverse(matrix[np.ix_(own, others)] @ centred[others])
    if corpus.centring.offsets:
        shifts = corpus.centring.intercept_shifts(design.layout.tables) + (0 if shifts is None else shifts)
    reduced = Hessian(matrix[np.ix_(own, own)], None if shifts is None else shifts[-index.shape[1] :, own])
    errors = np.sqrt(reduced.solver()(np.eye(len(own))).diagonal())
    shown = np.roll(np.arange(len(kept)), int(problem.free > 0))
    return {
        "terms": terms[kept][shown].tolist(),
        "coefficients": reduced.plain_step(estimates).reshape(len(kept), -1)[shown].T,
        "errors": errors.reshape(len(kept), -1)[shown].T,
        "references": [term for term in terms[dropped] if term in references],
        "collinear": [terms[column] for column in dropped if ranks[column] <= _CROSS],
    }


def _ranks(terms: list[str], levels: set[str], references: list[str]) -> list[int]:
    """Each term's rank. Of collinear terms, those of lowest rank are kept, which gives treatment coding.

    Main effects come first, and then their crosses. Reference levels follow, column by column, and last come the
    crosses that have a reference level, since the terms before them always span them.
    """
    ranks = {name: _REFERENCE + column for column, name in enumerate(references)}

    def rank(term: str) -> int:
        pieces = [] if term in levels else term.split(AND)
        for cut in range(1, len(pieces)):  # A category may itself hold the sign that joins a cross.
            pair = {AND.join(pieces[:cut]), AND.join(pieces[cut:])}
            if pair <= levels:
                return _CROSS if pair.isdisjoint(ranks) else _REFERENCE + len(references)
        return ranks.get(term, _MAIN)

    return list(map(rank, terms))


def _independent(gram: np.ndarray) -> np.ndarray:
    """Whether each column is linearly independent of those before it, given the columns' Gram matrix."""
    factor, kept = np.zeros_like(gram), np.zeros(len(gram), bool)
    for j in range(len(gram)):
        rest = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if rest[0] > 1e-11 * gram[j, j]:
            factor[j:, j], kept[j] = rest / np.sqrt(rest[0]), True
    return kept
