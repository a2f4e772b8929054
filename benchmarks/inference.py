"""N-best, confidence, partial labels, warm starts and dense features."""

import copy
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import loglinear as ll
from benchmarks import corpora
from benchmarks.crfsuite_peer import crfsuite, to_objective
from benchmarks.harness import Row, measured, timed


def run(folder: Path) -> Iterator[Row]:
    template = ll.Template(corpora.chunking_template(folder))
    (X, y), (test, gold) = corpora.chunking(folder, "train"), corpora.chunking(folder, "test")
    cold, crf = timed(lambda: ll.CRF(template).fit(X, y), 2)

    def best(method: str, *arguments: int) -> float:
        return timed(lambda: getattr(crf, method)(test, *arguments), 5)[0]

    yield Row("10-best", "our Viterbi", best("predict"), best("predict_nbest", 10), "CoNLL-2000")
    yield Row("Spans with their probabilities", "our marginals", best("predict_proba"), best("predict_spans"))
    coin = random.Random(0)
    hidden = [[label if coin.random() < 0.5 else None for label in labels] for labels in y]
    seconds, partial = timed(lambda: ll.CRF(template).fit(X, hidden))
    f1 = [ll.score_tags(gold, each.predict(test)).f1 for each in (crf, partial)]
    yield Row("Train with half the labels hidden", "ours with all", cold, seconds, f"F1 {f1[0]:.2%} / {f1[1]:.2%}")

    earlier, goal = (ll.CRF(template).fit(X[: len(X) * 20 // 21], y[: len(X) * 20 // 21]), crf.objective_ * (1 + 1e-4))
    earlier.set_params(warm_start=True, callback=lambda step: step.objective <= goal)
    warm = timed(lambda: copy.copy(earlier).fit(X, y), 2)[0]
    yield Row("A warm start after 5% more sentences", "our cold fit", cold, warm, "to within 1e-4 of its objective")

    with tempfile.TemporaryDirectory() as scratch:
        peaks = [measured(sys.executable, "-m", __name__, folder, scratch, side)[1] for side in ("theirs", "ours")]
        (theirs, objective), (ours, _) = (np.loadtxt(Path(scratch, side)) for side in ("theirs", "ours"))
    yield Row(
        "300 dense dimensions, 50,000 tokens",
        "CRFsuite, as dict keys",
        theirs,
        ours,
        f"to its objective after 40 iterations, {objective:,.1f}",
    )
    yield Row(
        "The same: peak memory",
        "CRFsuite",
        *peaks,
        "of the whole process; its dicts are made a sentence at a time",
        "MB",
    )


def _dense(folder: Path, scratch: Path, side: str) -> None:
    """In a process of its own, for the sake of its peak memory. Each word type has a random vector."""
    X, y = (each[:2110] for each in corpora.chunking(folder, "train"))
    ids = {word: i for i, word in enumerate(dict.fromkeys(word for tokens in X for word, _ in tokens))}
    vectors = np.random.default_rng(0).normal(0, 0.3, (len(ids), 300)).astype(np.float32)
    arrays = [vectors[[ids[word] for word, _ in tokens]] for tokens in X]
    if side == "theirs":
        keys = list(map(str, range(300)))

        def items() -> Iterator[list[dict[str, float]]]:
            return ([dict(zip(keys, row, strict=True)) for row in array.tolist()] for array in arrays)

        options = {"feature.possible_states": True, "feature.minfreq": -1e9, "max_iterations": 40}
        theirs = crfsuite(items(), y, scratch / "model", c2=1, **options)
        result = theirs.seconds - timed(lambda: sum(map(len, items())))[0], theirs.objective
    else:
        result = to_objective(arrays, y, np.loadtxt(scratch / "theirs")[1], c2=1)[0], 0
    np.savetxt(scratch / side, result)


if __name__ == "__main__":
    _dense(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
