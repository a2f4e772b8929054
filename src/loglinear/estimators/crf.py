"""The linear-chain conditional random field."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from loglinear.estimators.base import dev_corpus
from loglinear.estimators.solver_tagger import SolverTagger
from loglinear.files import FilePath
from loglinear.solvers.driver import Step
from loglinear.training import Corpus
from loglinear.training.recipes.crf import CRFRecipe


@dataclass(eq=False, repr=False)
class CRF(SolverTagger):
    """A linear-chain conditional random field: a tagger that normalises over all paths of labels.

    Parameters
    ----------
    features : optional
        How tokens become attributes. None reads python-crfsuite's dicts and lists, and gives plain strings the
        ready-made set "words". Otherwise it is "words", "characters", a `Template`, a function of (tokens, i),
        `Functions`, `Lexicon`, `Embeddings`, `Pretrained`, `Encoder`, or a list of several.
    c1, c2 : float
        The L1 and L2 penalties. `c2="auto"` is what suits the ready-made features, and otherwise 1.
    solver : str
        "auto", "lbfgs", "newton", "bfgs", "dfp", "cg", "gd", "sgd", "gis", "iis" or "perceptron".
    class_weight : dict or "balanced", optional
        The weight of each label. A higher weight trades the label's precision for recall.
    min_count : float
        A pair of an attribute and a label that occurs less often than this gets no weight.
    all_transitions, all_states : bool
        Whether pairs of labels, and pairs of an attribute and a label, get weights even if training never shows them.
    scheme : "auto", "iob1", "iob2", "iobes", "bmes" or None
        The span scheme that predictions must follow. "auto" is that of the training labels.
    forbidden : list of pairs, optional
        Labels that may not be neighbours, in that order. Like `scheme`, it may be changed without a new fit.
    threshold : float, optional
        Predict the spans of at least this probability, rather than those of the best path. It needs no new fit.
    iobes : bool or "auto"
        Whether the model weighs the last token of a span, and a span of one token, apart from the others. It still
        answers in the labels that it was given. "auto" is True for the ready-made features.
    margin : float or "auto"
        By how much training asks each true label to outscore the others (softmax-margin). "auto" is 6 for the
        ready-made features with `c2="auto"`, and otherwise 0.
    max_iter, tol : optional
        The most iterations, and the share of the objective that may be left to gain. None leaves it to the solver.
    n_jobs : int
        The number of threads. -1 is one for each core.
    random_state : int
        The seed of the solvers that shuffle.
    verbose : bool
        Whether to print each iteration.
    warm_start : bool or "auto"
        True starts a new fit from the present weights. "auto" also keeps what the model knew, if the data is new.
    patience : int
        How many iterations to wait for the error on `fit`'s `dev` data to fall.
    callback : callable, optional
        Called with each iteration's `Step`. It stops the fit by returning True.
    learning_rate : float or "auto"
        The step size of "gd", "sgd" and "perceptron".
    line_search : "wolfe" or "golden"
        The line search of "bfgs", "dfp", "cg" and "gd".
    prior : "gaussian" or "exponential"
        With "gis" and "iis", the exponential prior keeps weights at 0 or above, and has the rate `c1`.
    buckets : int, optional
        Hash attribute names into this many buckets, which bounds the model's size.
    spill : "auto", path or None
        The folder in which to keep the encoded data. "auto" uses the temporary folder after the first 64 MB.
    checkpoint : path, optional
        A file in which to save progress, and from which the same call resumes.

    Examples
    --------
    >>> import loglinear as ll
    >>> crf = ll.CRF().fit([["2", "eggs"], ["some", "salt"]], [["QTY", "NAME"], ["QTY", "NAME"]])
    >>> crf.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """

    features: Any = None
    c1: float = 0.0
    c2: float | str = "auto"
    solver: str = "auto"
    _: KW_ONLY
    class_weight: Any = None
    min_count: float = 1
    all_transitions: bool = True
    all_states: bool = False
    scheme: str | None = "auto"
    forbidden: Any = None
    threshold: float | None = None
    iobes: bool | str = "auto"
    margin: float | str = "auto"
    max_iter: int | None = None
    tol: float | None = None
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool = False
    warm_start: bool | str = False
    patience: int = 20
    callback: Callable[[Step], bool | None] | None = None
    learning_rate: float | str = "auto"
    line_search: str = "wolfe"
    prior: str = "gaussian"
    buckets: int | None = None
    spill: FilePath | None = "auto"
    checkpoint: FilePath | None = None

    recipe_class = CRFRecipe

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        dev: tuple[Any, ...] | None = None,
        *,
        documents: Any = None,
        unlabelled: Any = None,
        teacher: Any = None,
    ) -> Self:
        """Find the weights that minimise Σ sample_weight · −log P(y | x) + c1 ‖w‖₁ + c2 ‖w‖².

        After Ctrl-C, the estimator keeps the weights that had been reached.

        Parameters
        ----------
        X, y : iterables or Dask collections
            Sequences of tokens and of their labels, which are strings or integers. An iterator is read once. A label
            that is None is unknown, and a set of labels is a choice.
        sample_weight : iterable, optional
            A weight for each sequence.
        dev : (X, y) or (X, y, documents), optional
            Development data. The fit stops early on it, and keeps the weights with the best span F1 or, if the labels
            mark no spans, the best accuracy.
        documents : iterable, optional
            The id of each sequence's document, or None for a sequence that has none. The features then also see a
            word's other occurrences in its document.
        unlabelled : iterable, optional
            Sequences of tokens, or raw lines, from which to learn word vectors. An iterator is read once.
        teacher : str, Encoder or fitted tagger, optional
            What labels the `unlabelled` text, which the model then learns from too. Given an encoder or its name,
            the teacher is a CRF that is first trained on that encoder's vectors.

        Returns
        -------
        self
            With `model_`, `classes_`, `objective_`, `n_iter_`, `converged_`, `n_weights_` and `history_` set.
        """
        corpus = Corpus(X, y, sample_weight, documents=documents, unlabelled=unlabelled, teacher=teacher)
        return self.fit_corpus(corpus, dev_corpus(dev, "documents"))
