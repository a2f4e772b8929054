"""An MEMM with given weights, and no training.

A besieged man starts at the east gate. Each hero that he meets sends him on to the next gate anticlockwise,
the same one, the next clockwise or the opposite one, with chances that depend on the hero's trait.
Each step is normalised by itself, so the weights are simply the logarithms of those chances.

It prints:
武松: east  (by any route, 0.50)
宋江: north (by any route, 0.34)
史进: south (by any route, 0.28)
林冲: west  (by any route, 0.26)
this route: 1 in 16
"""

import math
from functools import partial

import loglinear as ll

GATES = ["east", "south", "west", "north"]  # clockwise
MOVES = {"anticlockwise": 3, "same": 0, "clockwise": 1, "opposite": 2}  # in quarter turns
TRAITS = {"宋江": "chief", "武松": "tiger slayer", "林冲": "tiger general", "史进": "cavalry captain"}
EIGHTHS = {
    "chief": (4, 2, 1, 1),
    "tiger slayer": (2, 4, 1, 1),
    "tiger general": (1, 1, 4, 2),
    "cavalry captain": (1, 1, 2, 4),
}


def makes_move(trait: str, move: str, heroes: list[str], before: str | None, gate: str, t: int) -> bool:
    turns = (GATES.index(gate) - GATES.index(before or "east")) % 4
    return TRAITS[heroes[t]] == trait and turns == MOVES[move]


functions, weights = {}, []
for trait, row in EIGHTHS.items():
    for move, eighths in zip(MOVES, row, strict=True):
        functions[f"{trait}, {move}"] = partial(makes_move, trait, move)
        weights.append(math.log(eighths / 8))
memm = ll.MEMM.from_weights(weights, GATES, ll.Functions(functions))

heroes = ["武松", "宋江", "史进", "林冲"]
route, probability = memm.predict_nbest([heroes], 1)[0][0]
for hero, gate, chances in zip(heroes, route, memm.predict_proba([heroes])[0], strict=True):
    print(f"{hero}: {gate:5} (by any route, {chances[GATES.index(gate)]:.2f})")
print(f"this route: 1 in {1 / probability:.0f}")
