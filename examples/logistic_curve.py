"""The logistic curve, odds, and the entropy of a coin.

A coin lands heads with probability 1 / (1 + exp(-score)). Each unit of score multiplies the odds by e, and
the coin is hardest to guess, at one bit, where the score is 0. The curves go to logistic_curve.png.

It prints:
score  heads   odds  bits
   -2  0.119  0.135  0.53
   -1  0.269  0.368  0.84
    0  0.500  1.000  1.00
    1  0.731  2.718  0.84
    2  0.881  7.389  0.53
"""

import numpy as np
from matplotlib.figure import Figure

import loglinear as ll

coin = ll.LogisticRegression.from_coefficients([1.0])

print("score  heads   odds  bits")
for score in (-2, -1, 0, 1, 2):
    tails, heads = coin.predict_proba([[score]])[0]
    print(f"{score:5}  {heads:.3f}  {heads / tails:.3f}  {ll.entropy([tails, heads], base=2):.2f}")

scores = np.linspace(-6, 6, 200)
chances = coin.predict_proba(scores[:, None])
figure = Figure(figsize=(8, 3), layout="constrained")
left, right = figure.subplots(1, 2)
left.plot(scores, chances[:, 1])
left.set(xlabel="score (log odds)", ylabel="P(heads)")
right.plot(chances[:, 1], ll.entropy(chances, base=2))
right.set(xlabel="P(heads)", ylabel="entropy in bits")
figure.savefig("logistic_curve.png")
