"""`loglinear train`"""

import time
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from loglinear.cli import options as shared
from loglinear.cli.flags import Flag, comma_separated, pairs, with_flags
from loglinear.cli.terminal import announce_compiling, progress, say, show
from loglinear.tasks.options import ReadingOptions, TrainOptions

if TYPE_CHECKING:
    from loglinear.training.tuning import Tuning


def _column_pairs(values: list[str]) -> list[tuple[str, str]]:
    return pairs(values, "--cross", ",", "two columns with a comma between them")


def _class_weights(values: list[str]) -> dict[str, float] | str:
    if values == ["balanced"]:
        return "balanced"
    weights = pairs(values, "--class-weight", "=", "LABEL=WEIGHT, or balanced", last=True)
    try:
        return {label: float(weight) for label, weight in weights}
    except ValueError:
        raise ValueError(f"--class-weight takes a number after =, not {' '.join(values)!r}") from None


@with_flags(
    Flag("model", "NAME", "crf, memm, hmm, logistic, maxent or naive-bayes. Default: crf or logistic."),
    *shared.READING,
    shared.FORCE,
    shared.WEIGHT,
    Flag("partial", None, "Read the label ? as unknown, and A|B as a choice."),
    *shared.TEMPLATES,
    shared.DOCUMENTS,
    shared.LEXICONS,
    Flag("ignore_case", None, "Match lexicons whatever the case."),
    Flag("embeddings", "FILE", "Word vectors, as word2vec or GloVe text."),
    Flag("pretrained", "NAME", "Knowledge of words: en, es, zh, multilingual, a Hugging Face model, or a file."),
    Flag("encoder", "NAME", "A frozen transformer's vectors. Prediction then needs it too."),
    Flag("unlabelled", "FILE", "Learn word vectors from raw lines, or from the training format."),
    Flag("unlabelled_format", "NAME", "lines, columns, conllu or slashed. Default: what the first lines show."),
    Flag("teacher", "NAME|MODEL", "Also learn from the labels that this encoder or model gives --unlabelled."),
    Flag("tokenizer", "REGEX", "Spans: what a token is."),
    Flag("misaligned", "NAME", "Spans that cut a token or overlap: unknown (the default), expand or error."),
    Flag("split_sentences", None, "Spans: tag a sentence at a time. Default: if the training texts are sentences."),
    Flag("cross_paragraphs", None, "Spans may cross a blank line. Default: if one does in training."),
    Flag("bins", "N", "Tables: bins of a column of numbers; 0 keeps numbers."),
    Flag("crosses", None, "Tables: add every pair of columns."),
    Flag("cross", "A,B", "Tables: add this pair of columns.", parse=_column_pairs),
    Flag("categorical", "COLUMNS", "Tables: read these as categories.", parse=comma_separated),
    Flag("numeric", "COLUMNS", "Tables: keep these as numbers.", parse=comma_separated),
    Flag("ngrams", "N", "Text: runs of up to N words. Default: 1."),
    Flag("character_ngrams", "N", "Text: runs of up to N characters."),
    Flag("values", "NAME", "Text: binary, count, frequency or tfidf."),
    Flag("min_count", "N", "Leave out features that occur fewer than N times."),
    Flag("all_states", None, "Weigh every feature for every label, as CRF++ does.", ("--all-states/--seen-states",)),
    Flag("all_transitions", None, "CRFsuite weighs only those seen.", ("--all-transitions/--seen-transitions",)),
    Flag("iobes", None, "Weigh the ends of spans apart, inside the model. Default: with no --template."),
    Flag("buckets", "N", "Hash feature names into N buckets, which bounds the model's size."),
    Flag("order", "1|2", "MEMM, HMM: how many earlier labels count."),
    Flag("tag_dictionary", "N", "MEMM: a word seen N times takes only the labels that it had. HMM: 0 turns it off."),
    Flag("n_states", "N", "HMM: find N states in unlabelled data, by Baum-Welch.", ("--states",)),
    *shared.DECODING,
    Flag("alpha", "X", "Naive Bayes: added to every count. Default: 1."),
    Flag("kind", None, "Naive Bayes: features are there or not.", ("--bernoulli",), means="bernoulli"),
    *shared.PENALTIES,
    Flag("margin", "X", "CRF: how far true labels should win by. Default: 6, or 0 with --template or --c2."),
    Flag("class_weight", "LABEL=X", "A label's weight; or balanced.", parse=_class_weights),
    Flag("solver", "NAME", "auto, lbfgs, dual, newton, bfgs, dfp, cg, gd, sgd, gis, iis or perceptron."),
    Flag("max_iter", "N", "Stop after N iterations."),
    Flag("tol", "X", "Stop within this share of the optimum."),
    Flag("learning_rate", "X", "For gd and sgd. Default: automatic."),
    Flag("line_search", "NAME", "wolfe or golden."),
    Flag("prior", "NAME", "For gis and iis: gaussian or exponential."),
    Flag("dev", "DATA", "Stop early on this file, and keep the best model."),
    Flag("patience", "N", "Iterations to wait for --dev to improve."),
    Flag("tune", None, "Choose by cross-validation the penalties that are not given."),
    Flag("holdout", "SHARE", "First score a model that leaves this share out."),
    Flag("cv", "K", "First score by K-fold cross-validation."),
    Flag("warm_start", "MODEL", "Go on from this model."),
    Flag("checkpoint", "FILE", "Save progress here, and resume from it."),
    Flag("spill", "FOLDER", "Keep the encoded data on disk here."),
    Flag("scheduler", "ADDRESS", "Read and train on this Dask cluster."),
    shared.JOBS,
    shared.SEED,
)
def train(
    data: Annotated[list[str], Argument(metavar="DATA", help="Labelled files, plain or gzipped; - is standard input.")],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")],
    *,
    options: TrainOptions,
    reading: ReadingOptions,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Train a model on labelled files."""
    started = time.perf_counter()
    from loglinear.tasks.training import Unfinished, train_on_files

    def show_scores(scores: Any) -> None:
        show({"Held-out scores": scores})

    announce_compiling()
    try:
        with progress(quiet) as report:
            model, _, tuning = train_on_files(
                data, output, options, reading, progress=report, on_read=None if quiet else say, on_held_out=show_scores
            )
    except Unfinished as stop:
        say(f"Interrupted. The model so far is {stop.path}; --warm-start goes on from it.")
        raise Exit(130) from None
    if tuning:
        show({"Cross-validated penalties": tuning.scores, "Chosen": _chosen(tuning)})
    if quiet:
        return
    record, layout = model.record, model.record.reading or {}
    facts = f"{len(model.labels)} label{'s' * (len(model.labels) > 1)}"
    facts += f" of the column {layout['label']!r}" if layout["label"] else ""
    facts += f", {record.n_weights:,} weights" if record.n_weights is not None else ""
    facts += (
        f", objective {record.objective:,.2f} after {record.n_iter} iterations" if record.n_iter is not None else ""
    )
    say(f"Saved {output}: {facts}, in {time.perf_counter() - started:.1f} s.")


def _chosen(tuning: "Tuning") -> str:
    """The options that, in place of --tune, train the same model."""
    (c1, c2), (margin, threshold) = tuning.best, (getattr(tuning.recipe, x, None) for x in ("margin", "threshold"))
    settings = {"margin": margin, "c1": c1, "c2": c2, "threshold": threshold}
    return " ".join(f"--{name} {value:g}" for name, value in settings.items() if value not in (None, "auto"))
