"""Why an extractor finds the spans that it does in a text."""

import numpy as np

from loglinear.explain.contributions import explain_batch, sequence_of
from loglinear.explain.listing import Listing
from loglinear.features.batch import Batch
from loglinear.models.extractor import ExtractorModel


def explain_text(model: ExtractorModel, text: str) -> Listing:
    """List each feature's part in the score of the text's predicted labels, with the characters of its token."""
    if not isinstance(text, str):
        raise ValueError(f"explain takes one text, not {text!r:.60}")
    tagger, cut = model.tagger, model.cut([text])
    whole = Batch.of_sequences(cut.sequences(), documents=np.zeros(len(cut.starts) - 1, np.int64))
    whole, parts = whole._replace(encoded=tagger.encode(whole)), []
    for number, labels in enumerate(model.ask(cut, tagger.labels_in)):
        terms = explain_batch(tagger, sequence_of(whole, number), labels)
        starts, ends = cut.tokens.places[terms.pop("position") + cut.starts[number]].T
        parts.append({"start": starts, "end": ends} | terms)
    terms = Listing.joined(parts)
    score = float(terms["contribution"].sum())
    note = f"These add up to {score:.6g}, {tagger.score_meaning}."
    return Listing(terms, [note], score=score, prediction=model.predict([text])[0])
