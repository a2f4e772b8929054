"""Is 打 a measure word ("a dozen") or a verb ("to hit, play, make")?

We see 一打火柴 (a dozen matches), 三打啤酒 (three dozen beers), 打电话 (to make a call) and 打篮球 (to play
basketball). Two feature functions then settle the unseen 三打火柴 (three dozen matches).

It prints:
三打火柴: measure word 0.84
三打火柴: verb 0.16
"""

import loglinear as ll


def measure_after_a_numeral(phrase: str, sense: str) -> bool:
    return sense == "measure word" and phrase.partition("打")[0] in ("一", "二", "三")


def verb_at_the_start(phrase: str, sense: str) -> bool:
    return sense == "verb" and phrase.startswith("打")


seen = {"一打火柴": "measure word", "三打啤酒": "measure word", "打电话": "verb", "打篮球": "verb"}
features = ll.Functions([measure_after_a_numeral, verb_at_the_start])
model = ll.MaxEntClassifier(features, c2=0.1, solver="iis").fit(list(seen), list(seen.values()))

for sense, probability in zip(model.classes_, model.predict_proba(["三打火柴"])[0], strict=True):
    print(f"三打火柴: {sense} {probability:.2f}")
