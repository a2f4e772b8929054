"""How often each feature occurs in some data, beside how often a model expects it."""

from dataclasses import replace

from loglinear.explain.listing import Listing
from loglinear.explain.weight_lists import weight_list
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.taggers.tagger import Tagger
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus, encode_held_out
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.sparsity import with_ties
from loglinear.weights.specs import BLOCKS


def feature_counts(recipe: SolverRecipe, model: Model, corpus: Corpus) -> Listing:
    """The model's weights, each with its feature's `observed` and `expected` count in the corpus."""
    data = recipe.labelled(corpus, model.features)
    recoding = model.recoding if isinstance(model, Tagger) else None
    encoded = encode_held_out(EncodedCorpus(model.features, model.names, [], recoding=recoding), data, strict=True)
    inputs = encoded.shards[0].inputs
    tables = {name: model.table(name) for name in inputs} | model.tables
    tables = {name: tables[name] for name in tables if name in inputs or not BLOCKS[name].reads_input}
    layout = recipe.layout(encoded, *with_ties(recipe.adapt_tables(tables, encoded), model.features.ties(model.names)))
    objective = recipe.objective(encoded, Threads(), layout)
    objective.refine()
    observed = objective.observed()
    expected = observed + objective.evaluate(layout.weights()).gradient
    counts = {"observed": layout.filled(observed), "expected": layout.filled(expected)}
    return weight_list(replace(model, tables=layout.filled(layout.weights())), counts)
