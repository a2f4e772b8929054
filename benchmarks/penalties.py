"""The search behind the ready-made sets' default penalties: `python -m benchmarks.penalties DATA_FOLDER`.

It reads development splits only. The Chinese corpus has none, so its last tenth is held out.
"""

import sys
from pathlib import Path

import loglinear as ll
from benchmarks import corpora

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    X, y = corpora.chinese(folder, "train")
    cut = len(X) * 9 // 10
    for name, features, train, dev, measure in (
        ("English XPOS", "words", corpora.english(folder, "train"), corpora.english(folder, "dev"), "accuracy"),
        ("Spanish NER", "words", corpora.spanish(folder, "train"), corpora.spanish(folder, "testa"), "f1"),
        ("Chinese", "characters", (X[:cut], y[:cut]), (X[cut:], y[cut:]), "f1"),
    ):
        for kind in (ll.CRF, ll.MEMM):
            model = kind(features, warm_start=True, tol=1e-3, **{"margin": 6} if kind is ll.CRF else {})
            for c2 in (1, 0.3, 0.1, 0.03):
                predicted = model.set_params(c2=c2).fit(*train).predict(dev[0])
                print(
                    f"{name}, {kind.__name__}, c2={c2}: {getattr(ll.score_tags(dev[1], predicted), measure):.2%}",
                    flush=True,
                )
