"""sklearn-crfsuite's `scorers`, for `scoring=` in scikit-learn's searches and cross-validation.

>>> from loglinear.crfsuite import CRF
>>> X, y = [[["two"], ["eggs"]]], [["QTY", "NAME"]]
>>> sequence_accuracy(CRF().fit(X, y), X, y)
1.0
"""

from sklearn.metrics import make_scorer

from loglinear.crfsuite.metrics import flat_accuracy_score, sequence_accuracy_score

flat_accuracy = make_scorer(flat_accuracy_score)
sequence_accuracy = make_scorer(sequence_accuracy_score)
