"""Maximum entropy on irises, with each measurement cut into three bins.

A paired feature, such as "petal length=large & petal width=medium", overlaps the single ones. Naive Bayes
would count that evidence twice; maximum entropy shares the weight out. The accuracy is cross-validated.

It prints:
single: 36 weights, accuracy 0.95, 0.21 bits of doubt a flower
paired: 177 weights, accuracy 0.95, 0.15 bits of doubt a flower
"""

from itertools import combinations

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import loglinear as ll

PARTS = ["sepal length", "sepal width", "petal length", "petal width"]
SIZES = ["small", "medium", "large"]

X, species = load_iris(return_X_y=True)
bins = np.column_stack([np.digitize(column, np.quantile(column, [1 / 3, 2 / 3])) for column in X.T])
single = [[f"{part}={SIZES[size]}" for part, size in zip(PARTS, row, strict=True)] for row in bins]
paired = [row + [f"{a} & {b}" for a, b in combinations(row, 2)] for row in single]

for name, rows in {"single": single, "paired": paired}.items():
    model = ll.MaxEntClassifier(c2=0.1).fit(rows, species)
    accuracy = cross_val_score(model, rows, species).mean()
    doubt = ll.conditional_entropy(model, rows, base=2)
    print(f"{name}: {model.n_weights_} weights, accuracy {accuracy:.2f}, {doubt:.2f} bits of doubt a flower")
