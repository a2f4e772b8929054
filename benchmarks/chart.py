"""Draw the README's chart from the tables of `docs/benchmarks.md`: `python -m benchmarks.chart`."""

from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"
SHOWN = {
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

if __name__ == "__main__":
    lines = (DOCS / "benchmarks.md").read_text().splitlines()
    rows = {cells[0]: cells for line in lines if (cells := line.strip("| ").split(" | "))[0] in SHOWN}
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "loglinear", "font.family": "sans-serif"})
    figure, ax = pyplot.subplots(figsize=(8, 3.8), layout="constrained")
    names = [f"{title} ({rows[work][1].split(',')[0]})" for work, title in SHOWN.items()]
    bars = ax.barh(names, [float(rows[work][4].rstrip("×")) for work in SHOWN], color="#0072b2")
    ax.bar_label(bars, [rows[work][4] for work in SHOWN], padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set_xlabel("times as fast as the peer, on two cores")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None})
