"""What should we believe of a die, knowing only its mean? Whatever assumes least: the most entropy.

A mean of 3.5 gives the fair die. At 4.5 each face is likelier than the last by one factor.
At 6 no doubt is left.

It prints:
mean 3.5: 0.167 0.167 0.167 0.167 0.167 0.167  entropy 1.792
mean 4.5: 0.054 0.079 0.114 0.165 0.240 0.347  entropy 1.614
mean 6.0: 0.000 0.000 0.000 0.000 0.000 1.000  entropy 0.000
"""

import loglinear as ll

for mean in (3.5, 4.5, 6.0):
    die = ll.maxent_distribution(range(1, 7), [(lambda face: face, mean)])
    print(f"mean {mean}:", *(f"{p:.3f}" for p in die.probabilities), f" entropy {die.entropy:.3f}")
