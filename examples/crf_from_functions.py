"""A small CRF from feature functions. Iterative scaling and BFGS find the same weights, at different speeds.

Their race goes to crf_from_functions.png.

It prints:
iis: objective 3.460, weights 1.80 2.77 2.36 0.46
bfgs: objective 3.460, weights 1.80 2.77 2.36 0.46
ART NOUN VERB
"""

import loglinear as ll


def noun_after_article(words: list[str], before: str | None, tag: str, t: int) -> bool:
    return before == "ART" and tag == "NOUN"


def verb_after_noun(words: list[str], before: str | None, tag: str, t: int) -> bool:
    return before == "NOUN" and tag == "VERB"


def known_article(words: list[str], before: str | None, tag: str, t: int) -> bool:
    return words[t] in ("a", "the") and tag == "ART"


def verb_in_s(words: list[str], before: str | None, tag: str, t: int) -> bool:
    return words[t].endswith("s") and tag == "VERB"


X = [text.split() for text in ("the dog barks", "dogs chase a cat", "a cat sleeps")]
y = [tags.split() for tags in ("ART NOUN VERB", "NOUN VERB ART NOUN", "ART NOUN VERB")]
features = ll.Functions([noun_after_article, verb_after_noun, known_article, verb_in_s])
for _ in range(2):  # The first round loads compiled code, which would spoil the race.
    fitted = {solver: ll.CRF(features, c2=0.1, solver=solver).fit(X, y) for solver in ("iis", "bfgs")}

for solver, crf in fitted.items():
    print(f"{solver}: objective {crf.objective_:.3f}, weights", *(f"{w:.2f}" for w in crf.weights()["weight"]))
print(*fitted["bfgs"].predict([["the", "bus", "stops"]])[0])
ll.plots.convergence(fitted).figure.savefig("crf_from_functions.png")
