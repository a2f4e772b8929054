"""A tiny tokenizer and embedding table, in the layouts of Hugging Face's models."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from loglinear.text.piece_tokenizer import word_piece_json

CITIES, FOODS = ["Paris", "Rome", "Oslo", "Lima", "Bern", "Kyiv"], ["Brie", "Feta", "Tofu", "Naan", "Okra", "Kale"]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *CITIES, *FOODS, "##s", "##ville", "see", "a", ".", "[", "]", "SEP"]
TABLE_NAME = "bert.embeddings.word_embeddings.weight"
# The last two cities and foods are left out of training.
X = [["see", word, "."] for word in CITIES[:4] + FOODS[:4]]
Y = [["O", label, "O"] for label in ["CITY"] * 4 + ["FOOD"] * 4]
UNSEEN = [["see", word, "."] for word in CITIES[4:] + FOODS[4:]]
UNSEEN_LABELS = [["O", label, "O"] for label in ["CITY"] * 2 + ["FOOD"] * 2]


def table():
    """Cities lie close together, and so do foods. Every number is exact in bfloat16."""
    vectors = np.random.default_rng(0).integers(-8, 9, (len(PIECES), 12)).astype(np.float32) / 16
    vectors[4:10, :6] += 2
    vectors[10:16, 6:] += 2
    return vectors


def write_tokenizer(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "tokenizer.json").write_text(json.dumps(word_piece_json(PIECES, {})))


def write_model(folder="tiny", tensors=None):
    write_tokenizer(folder)
    Path(folder, "config.json").write_text("{}")
    save_file(tensors or {TABLE_NAME: table()}, f"{folder}/model.safetensors")
    return folder
