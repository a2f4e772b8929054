"""`loglinear demo`"""

import sys
from pathlib import Path

import loglinear as ll
from loglinear.cli.terminal import announce_compiling, show

_LINE = "3 tablespoons pumpkin seeds , lightly toasted"


def demo() -> None:
    """Train, evaluate and use a tagger of recipe ingredients."""
    from loglinear.explain.listing import Listing
    from loglinear.models.taggers.tagger import Tagger
    from loglinear.tasks.score_tables import score_tables
    from loglinear.training import Corpus, train
    from loglinear.training.recipes.crf import CRFRecipe

    announce_compiling()
    sentences = list(ll.read_sentences(Path(__file__).with_name("recipes.txt")))
    X, y = [each.tokens for each in sentences], [each.labels for each in sentences]
    cut = len(sentences) * 4 // 5
    crf = train(CRFRecipe(), Corpus(X[:cut], y[:cut])).model
    assert isinstance(crf, Tagger)
    scores, tokens = ll.score_tags(y[cut:], crf.predict(X[cut:])), _LINE.split()
    types, starts, ends, probabilities = zip(*crf.predict_spans([tokens])[0], strict=True)
    texts = [" ".join(tokens[start:end]) for start, end in zip(starts, ends, strict=True)]
    started_as = Path(sys.argv[0])
    command = sys.argv[0] if started_as.name == "loglinear" and not started_as.is_absolute() else "loglinear"
    show(
        {
            "Trained": f"A CRF on {cut} lines of ingredients, in {crf.record.n_iter} iterations. "
            "The lines were written and labelled by a\n"
            "language model, so the scores below show the output and claim nothing about accuracy.",
            f"Evaluated on {len(X) - cut} other lines": score_tables(scores)["By type"],
            f"Tagged: {_LINE}": Listing({"type": types, "text": texts, "probability": probabilities}),
            "Now your own data: a token and its label on each line, and a blank line after each sentence": (
                f"{command} train train.txt -o my.model\n"
                f"{command} evaluate my.model test.txt\n{command} predict my.model new.txt"
            ),
        }
    )
