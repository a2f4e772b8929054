"""Cutting 我爱北京天安门 ("I love Tiananmen in Beijing") into words, by tagging its characters.

A character Begins a word, is in its Middle, Ends it, or is a Single word. No training sentence is this one.

It prints:
S S B E B M E
我 / 爱 / 北京 / 天安门
"""

import loglinear as ll

SENTENCES = ["我 爱 上海", "他 爱 北京", "天安门 在 北京", "我 去 天安门", "北京 故宫 很 大", "他 爱 天安门"]


def tags_of(word: str) -> str:
    return "S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E"


X = [list(sentence.replace(" ", "")) for sentence in SENTENCES]
y = [[tag for word in sentence.split() for tag in tags_of(word)] for sentence in SENTENCES]
crf = ll.CRF("characters").fit(X, y)

text = "我爱北京天安门"
print(*crf.predict([list(text)])[0])
print(*crf.segment(text), sep=" / ")
