"""Draw the README's charts from the tables of `docs/benchmarks.md`: `python -m benchmarks.chart`."""

from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"
SPEEDS = {
    "Train from dicts, c2=1": "CRF training, chunking",
    "English XPOS, CRF: train": "CRF training, parts of speech",
    "Spanish NER, CRF: train": "CRF training, entities",
    "Chinese segmentation, CRF: train": "CRF training, segmentation",
    "Tag dicts, in a batch": "CRF tagging",
    "English XPOS, HMM: tag": "HMM tagging",
    "20 Newsgroups, 20 classes, C=10": "Logistic regression, text",
    "Dense 300,000 × 100, C=1": "Logistic regression, dense",
    "w8a, L1, C=1": "Logistic regression, L1",
}
TAGGERS = "loglinear, without documents", "loglinear", "loglinear, pretrained", "CRFsuite"
_OURS, _THEIRS = "#0072b2", "#777777"


def draw_speed(rows: dict[str, list[str]]) -> None:
    figure, ax = pyplot.subplots(figsize=(8, 3.8), layout="constrained")
    names = [f"{title} ({rows[work][1].split(',')[0]})" for work, title in SPEEDS.items()]
    bars = ax.barh(names, [float(rows[work][4].rstrip("×")) for work in SPEEDS], color=_OURS)
    ax.bar_label(bars, [rows[work][4] for work in SPEEDS], padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set_xlabel("times as fast as the peer, on two cores")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


def draw_accuracy(rows: dict[str, list[str]]) -> None:
    figure, ax = pyplot.subplots(figsize=(8, 3.8), layout="constrained")
    for name in TAGGERS:
        point = float(rows[name][3].replace(",", "")), float(rows[name][1])
        ax.scatter(*point, s=60, color=_OURS if name.startswith("loglinear") else _THEIRS)
        ax.annotate(f"{name}: {point[1]:.1f}", point, xytext=(0, 8), textcoords="offset points", ha="center")
    ax.set(xscale="log", xlabel="tokens tagged a second, on two cores", ylabel="F1 on CoNLL-2003")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.margins(0.17)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "accuracy.svg", metadata={"Date": None})


if __name__ == "__main__":
    lines = (DOCS / "benchmarks.md").read_text().splitlines()
    table_rows = {cells[0]: cells for line in lines if len(cells := line.strip("| ").split(" | ")) > 3}
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "loglinear", "font.family": "sans-serif"})
    draw_speed(table_rows)
    draw_accuracy(table_rows)
