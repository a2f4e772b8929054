"""A pretrained model's tokenizer, which cuts words into the pieces of its vocabulary."""

import functools
import itertools
import json
import re
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.errors import InputError, first_line, import_extra
from loglinear.hub import Repository
from loglinear.kernels.offsets import offsets_of

_SURROGATES = re.compile("[\ud800-\udfff]")
_LARGEST_JSON = 1 << 28


class _Loaded(NamedTuple):
    tokenizer: Any
    encode: Callable[..., Any]
    space: str  # what stands before a word in running text: a space, if the tokenizer makes that part of the word


class PieceTokenizer:
    """Holds a `tokenizer.json`, compressed. The library `tokenizers` is imported only when text is first cut.

    The JSON is never written by that library, so either of its interfaces, before and after 1.0, can read it.
    """

    def __init__(self, compressed: bytes) -> None:
        self.compressed = compressed

    @classmethod
    def of(cls, repository: Repository, folder: str = "") -> Self:
        """The tokenizer of a model, from `tokenizer.json` or from BERT's `vocab.txt`."""
        file = next((file for file in (f"{folder}tokenizer.json", "vocab.txt") if file in repository), None)
        if file is None:
            raise InputError(f"{repository.name} has no tokenizer.json or vocab.txt, so its words cannot be looked up")
        settings = {}
        if file == "vocab.txt" and "tokenizer_config.json" in repository:
            with repository.reading("tokenizer_config.json") as path:
                settings = dict(json.loads(path.read_bytes()))
        with repository.reading(file) as path:
            text = path.read_text("utf-8")
            tree = (
                word_piece_json(text.removesuffix("\n").split("\n"), settings)
                if file == "vocab.txt"
                else json.loads(text)
            )
            tree |= {"padding": None, "truncation": None}
            if tree["model"].get("dropout"):  # It would cut a word differently each time.
                tree["model"]["dropout"] = None
            tokenizer = cls(zlib.compress(json.dumps(tree, ensure_ascii=False, separators=(",", ":")).encode()))
            tokenizer.marks()
        return tokenizer

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.compressed,)

    @functools.cached_property
    def _loaded(self) -> _Loaded:
        return _load(self.compressed)

    def vocabulary_size(self) -> int:
        """One more than the highest id of a piece."""
        return max(self._loaded.tokenizer.get_vocab().values()) + 1

    def marks(self) -> tuple[list[int], list[int]]:
        """The special pieces that the model expects before and after a text, such as [CLS] and [SEP]."""
        bare, marked = (self._loaded.encode("a", add_special_tokens=marks).ids for marks in (False, True))
        first = next(at for at in range(len(marked) + 1) if marked[at : at + len(bare)] == bare)
        return marked[:first], marked[first + len(bare) :]

    def cut_words(self, words: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """As `cut_texts`, but each word is cut as it would be in the middle of a sentence."""
        space = self._loaded.space
        return self.cut_texts([word and space + word for word in (word.lstrip(" ") for word in words)])

    def cut_texts(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and ids: text i has the pieces `ids[offsets[i] : offsets[i + 1]]`."""
        if _SURROGATES.search("".join(texts)):  # They have no UTF-8.
            texts = [_SURROGATES.sub("\ufffd", text) for text in texts]
        # For words, this is as quick as the library's batches, which would start threads.
        encode = self._loaded.encode
        pieces = [encode(text, add_special_tokens=False).ids for text in texts]
        offsets = offsets_of(np.fromiter(map(len, pieces), np.int64, len(pieces)))
        return offsets, np.fromiter(itertools.chain.from_iterable(pieces), np.int64, offsets[-1])


def in_usual_case(word: str) -> str:
    """A word in capitals in title case, which a cased vocabulary is far likelier to hold.

    >>> [in_usual_case(word) for word in ("PARIS", "I", "iPod")]
    ['Paris', 'I', 'iPod']
    """
    return word.title() if word.isupper() else word


@functools.lru_cache(maxsize=2)  # Loading takes longer than a small fit, and each fold of tuning would repeat it.
def _load(compressed: bytes) -> _Loaded:
    tokenizers = import_extra("tokenizers", "pretrained", "a model with pretrained vectors")
    try:
        tokenizer = tokenizers.Tokenizer.from_str(zlib.decompressobj().decompress(compressed, _LARGEST_JSON).decode())
        # A user's word that is spelt like a special piece, such as "[SEP]", is cut as any other text.
        if hasattr(tokenizer, "compile"):
            tokenizer = tokenizer.compile()
            encode = functools.partial(tokenizer.encode, encode_special_tokens=True)
        else:
            tokenizer.encode_special_tokens, encode = True, tokenizer.encode
        bare, spaced, twice = (encode(text, add_special_tokens=False).ids for text in ("a", " a", "a a"))
    except Exception as error:  # Before 1.0 the library raises plain `Exception`.
        raise ValueError(f"the tokenizer cannot be read: {first_line(error)}") from error
    return _Loaded(tokenizer, encode, " " if bare != spaced and twice == bare + spaced else "")


def word_piece_json(pieces: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """The `tokenizer.json` of a BERT vocabulary. `settings` is its `tokenizer_config.json`."""
    ids = {piece: number for number, piece in enumerate(pieces)}
    if missing := [piece for piece in ("[UNK]", "[CLS]", "[SEP]") if piece not in ids]:
        raise ValueError(f"it lacks {missing[0]}")
    is_cased = any(piece != piece.lower() for piece in pieces if not piece.startswith(("[", "<")))
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            "strip_accents": settings.get("strip_accents"),
            "lowercase": settings.get("do_lower_case", not is_cased),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", ids["[CLS]"]], "sep": ["[SEP]", ids["[SEP]"]]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }
