import itertools
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import loglinear as ll
from benchmarks.documents import as_prose, joined
from benchmarks.extraction import addresses
from loglinear.text.cutting import Cutting
from loglinear.text.prose import ProseTokenizer
from loglinear.text.tokenizer import Tokenizer

PEOPLE, PLACES = ["John Smith", "Mary Jones", "Ana", "Li Wei Chen"], ["London", "New York", "St. Louis"]
FORMS = ["PER flew to LOC .", "PER 's sister did n't like LOC .", '" We left LOC , " said Mr. PER .', "PER", "LOC"]
ANY_TEXT = st.text(st.characters() | st.sampled_from(" \n\n\r\0..!。\"'-Aa1’@/\ud800"))


def sentence(chance):
    tokens, labels = [], []
    for word in chance.choice(FORMS).split():
        name = chance.choice({"PER": PEOPLE, "LOC": PLACES}.get(word, [word])).split()
        tokens += name
        labels += [f"{'I' if at else 'B'}-{word}" if word in ("PER", "LOC") else "O" for at in range(len(name))]
    return tokens, labels


X, Y = zip(*map(sentence, [random.Random(0)] * 80), strict=True)
SENTENCES = list(map(as_prose, X, Y))
DOCUMENT = joined([each for each in SENTENCES if each[0].endswith(".")][:12], lambda _: " ")
FORMS_BY_LINE = ["a\nb c\n\nd", "a b\nc\n\nd e"], [[(0, 1, "X"), (2, 5, "X")], [(0, 3, "X"), (4, 5, "X"), (7, 10, "X")]]


@pytest.fixture(scope="module")
def of_sentences():
    return ll.Extractor().fit(SENTENCES)


@pytest.fixture(scope="module")
def crf():
    return ll.CRF().fit(X, Y)


def found(extractor, text):
    return [(span.label, span.text) for span in extractor.predict([text])[0]]


def pieces(text):
    cut = Cutting(split_above=0).cut([text], Tokenizer().cut([text]))
    return [text[cut.tokens.places[a, 0] : cut.tokens.places[b - 1, 1]] for a, b in itertools.pairwise(cut.starts)]


@pytest.mark.parametrize(
    "marked",
    [
        'He left. |"Why?" she asked. |Nobody knew!" |(So it went.) |1999 came.',
        "Dr. J. R. Li of the U.S. Navy paid 3.50 on Jan. 5, e.g. twice. |Él pagó.",
        '1. Ana Li\n|2. Bo Li came 2. |So he said. "',
        "他来了。|“好！”|她说。|iPhone 到了",
        "NEWS\n|John Smith\r\n|Mary Jones\n \n|and more",
        "The committee met for the last time this year in New\nYork, where its members were told of the new plan by\n"
        "Mary Jones.\n|Members\n|John Smith",
    ],
)
def test_sentences(marked):
    assert pieces(marked.replace("|", "")) == [each.strip() for each in marked.split("|")]


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n \r\n", "\u2029"])
def test_a_list_of_names(of_sentences, gap):
    expected = [("PER", "John Smith"), ("PER", "Mary Jones"), ("LOC", "London")]
    assert found(of_sentences, gap.join(text for _, text in expected)) == expected


def test_a_document_is_answered_as_its_sentences_are(of_sentences):
    parts = pieces(DOCUMENT[0])
    whole, each = of_sentences.predict([DOCUMENT[0]])[0], list(itertools.chain(*of_sentences.predict(parts)))
    assert len(parts) == 12 and [span[:3] for span in whole] == DOCUMENT[1]
    assert [span[2:] for span in whole] == [span[2:] for span in each]
    assert of_sentences.entropy(["", DOCUMENT[0]]) == pytest.approx([0, of_sentences.entropy(parts).sum()])


@given(st.lists(ANY_TEXT, max_size=4))
def test_a_text_is_cut_alike_in_any_company(texts):
    def cut(texts):
        both = (Cutting(True, False, above).cut(texts, Tokenizer().cut(texts)) for above in (0, 5))
        return list(zip(*(each.by_text(each.sequences()) for each in both), strict=True))

    assert not texts or cut(texts) == [cut([text])[0] for text in texts]


def test_a_record_is_split_only_if_it_is_far_too_long():
    texts, spans = addresses(60, 0)
    parser = ll.Extractor().fit(texts, spans)
    assert [each[:3] for each in parser.predict([texts[0].replace(", ", ",\n")])[0]] == spans[0]
    text, gold = joined(list(zip(texts, spans, strict=True)), lambda _: "\n")
    assert len(parser.model_.cut([text]).sequences()) == 60 and parser.score([text], [gold]) == 1


def test_line_breaks_are_features(tmp_path):
    extractor = ll.Extractor().fit(["a\na a", "a a\na"] * 3, [[(2, 3, "X")], [(4, 5, "X")]] * 3)
    extractor.save(tmp_path / "m")
    refitted = clone(ll.load(tmp_path / "m")).fit(["a\na a", "a a\na"] * 3, [[(2, 3, "X")], [(4, 5, "X")]] * 3)
    for each in (extractor, ll.load(tmp_path / "m"), refitted):
        assert [[span.start for span in own] for own in each.predict(["a\na a", "a a\na"])] == [[2], [4]]


def test_feature_functions_still_see_strings():
    extractor = ll.Extractor(ll.CRF(["words", lambda tokens, i: {"upper": tokens[i].upper()}])).fit(*FORMS_BY_LINE)
    assert found(extractor, "a b\nc")


def test_unlabelled_text_and_teachers_go_with_line_breaks():
    texts, spans = addresses(40, 0)
    lines, unlabelled = [text.replace(", ", ",\n") for text in texts], addresses(60, 1)[0]
    for taught, own in (lines, texts), (texts, lines):
        student = ll.Extractor().fit(own, spans, unlabelled=unlabelled, teacher=ll.Extractor().fit(taught, spans))
        assert student.model_.cutting.marks_lines and student.score(own, spans) > 0.95


@pytest.mark.parametrize("tagger", [ll.CRF(c2=2), ll.CRF(c2=2, iobes=False), ll.MEMM(c2=2), ll.HMM()], ids=repr)
def test_probabilities_are_exact_though_no_span_crosses_a_blank_line(tagger):
    text, extractor = "a b\n\nc b", ll.Extractor(tagger).fit(*FORMS_BY_LINE)
    free = clone(extractor).set_params(cross_paragraphs=True).fit(*FORMS_BY_LINE).predict_nbest([text], 99)[0]
    kept = {tuple(span[:3] for span in spans): p for spans, p in free if all("\n" not in span.text for span in spans)}
    total = sum(kept.values())
    assert total < 0.999
    ranked = extractor.predict_nbest([text], 99)[0]
    assert {tuple(span[:3] for span in spans): p * total for spans, p in ranked} == pytest.approx(kept)
    for span in extractor.predict([text])[0] + extractor.predict([text], threshold=0.01)[0] + ranked[-1][0]:
        assert span.probability == pytest.approx(sum(p for spans, p in kept.items() if span[:3] in spans) / total)
    assert extractor.entropy([text])[0] == pytest.approx(-sum(p * np.log(p) for _, p in ranked))


def test_spans_cross_blank_lines_if_they_did_in_training():
    extractor = ll.Extractor().fit(["to a\n\nb now"], [[(3, 7, "X")]])
    assert found(extractor, "to a\n\nb now") == [("X", "a\n\nb")]
    extractor.set_params(cross_paragraphs=False).fit(["to a\n\nb now"], [[(3, 7, "X")]])
    assert all("\n" not in text for _, text in found(extractor, "to a\n\nb now"))


def test_training_splits_documents_when_asked_and_keeps_weights_and_spans():
    texts, spans = ["Oh! Yahoo! Inc won."] * 2, [[(4, 14, "X")], [(4, 14, "Y")]]
    for weights, label in ([3, 1], "X"), ([1, 3], "Y"):
        extractor = ll.Extractor(split_sentences=True).fit(texts, spans, weights)
        assert found(extractor, "Yahoo!Inc won.") == [(label, "Yahoo!Inc")]
    with pytest.raises(ValueError, match="one number for each text"):
        extractor.fit(texts, spans, [1, 1, 1, 1])


def test_the_best_labellings_of_several_sentences(of_sentences):
    parts = ["Ana saw Zed. ", "York left. ", "Li"]
    ways = itertools.product(*of_sentences.predict_nbest(parts, 7))
    expected = sorted(
        ([[s.text for own, _ in way for s in own], np.prod([p for _, p in way])] for way in ways),
        key=lambda way: -way[1],
    )[:7]
    ranked, empty = of_sentences.predict_nbest(["".join(parts), ""], 7)
    assert [[[span.text for span in spans], pytest.approx(p)] for spans, p in ranked] == expected
    assert empty == [([], 1.0)]


def test_explain(of_sentences):
    text = "Ana flew to London.\n\nMary Jones"
    explained = of_sentences.explain(text)
    assert explained.prediction == of_sentences.predict([text])[0]
    assert [text[a:b] for a, b in zip(explained["start"], explained["end"], strict=True)] == explained["token"]
    scores = [of_sentences.tagger_.explain(Tokenizer()(each)).score for each in text.split("\n\n")]
    assert explained.score == pytest.approx(sum(scores))
    assert of_sentences.explain("").size == 0


def test_partial_fit_adds_a_type_and_forgets_nothing():
    extractor = ll.Extractor().partial_fit(SENTENCES)
    extractor.partial_fit(
        ["We met on Monday. Ana flew to London."] * 5, [[(10, 16, "DAY"), (18, 21, "PER"), (30, 36, "LOC")]] * 5
    )
    extractor.partial_fit(["We met."], [[]])
    assert found(extractor, "We met on Monday.") == [("DAY", "Monday")] and extractor.score(SENTENCES) == 1
    with pytest.raises(ValueError, match="needs a CRF or an MEMM"):
        ll.Extractor(ll.HMM()).partial_fit(SENTENCES)


def test_class_weight_by_type():
    texts, spans = ["a b"] * 5, [[(0, 3, "X")]] * 2 + [[(0, 3, "Y")], [(0, 3, "Z")], []]
    by_type = ll.Extractor(ll.CRF(c2=0.1), class_weight={"Y": 9}).fit(texts, spans)
    assert by_type.predict(texts) == ll.Extractor(ll.CRF(c2=0.1, class_weight={"B-Y": 9, "I-Y": 9})).fit(
        texts, spans
    ).predict(texts)
    plain = ll.Extractor(ll.CRF(c2=0.1)).fit(texts, spans)
    before, after = (each.tagger_.log_probability([["a", "b"]], [["B-Y", "I-Y"]])[0] for each in (plain, by_type))
    assert after > before + 0.1
    with pytest.raises(ValueError, match=r"does not have: \['W'\]"):
        ll.Extractor(class_weight={"W": 9}).fit(texts, spans)


def test_a_function_as_the_tokenizer(tmp_path):
    extractor = ll.Extractor(tokenizer=str.split).fit(["a-b  c"], [[(0, 3, "X")]])
    extractor.save(tmp_path / "m")
    for copy in (ll.load(tmp_path / "m", tokenizer=str.split), pickle.loads(pickle.dumps(extractor))):
        assert copy.tokenizer is str.split and found(copy, " a-b c") == [("X", "a-b")]
    with pytest.raises(ValueError, match=r"Python code \(split\).*tokenizer=\.\.\."):
        ll.load(tmp_path / "m")
    extractor.tagger_.save(tmp_path / "m")
    with pytest.raises(ValueError, match="takes no tokenizer="):
        ll.load(tmp_path / "m", tokenizer=str.split)
    assert Tokenizer(lambda text: [(0, 1), " ", "b", (3, 4)])("a bb") == ["a", "b", "b"]


@pytest.mark.parametrize("tokens", [["A"], ["b", "a"], [(0, 9)], [(0, 2), (1, 2)], [1], [(0.0, 1.0)], None, "ab"])
def test_a_function_that_gives_bad_tokens(tokens):
    with pytest.raises(ValueError, match=r"^tokenizer "):
        Tokenizer(lambda text: tokens)("ab")


@pytest.mark.parametrize(
    ("vocabulary", "text", "tokens"),
    [
        (
            "The n't 's Corp. - well-known",
            "(Ana’s well-off Corp. can't pay $1,200.50.)",
            "( Ana 's well-off Corp. ca n't pay $ 1,200.50 . )",
        ),
        ("The Mass.", "Mass., mass. U.S.. J. Li's 4-38 and/or...", "Mass. , mass . U.S. . J. Li's 4-38 and/or ..."),
        ("The `` '' -LRB- -RRB- --", '"Go" (now)—so', "`` Go '' -LRB- now -RRB- -- so"),
        ("Le l' qu'", "L'eau qu'il a aujourd'hui", "L' eau qu' il a aujourd'hui"),
        ("cheap food", "Cheap Food", "cheap food"),
        ("The n't not", "Cannot see http://a.b/c?d=1, a.b@c.de.", "Can not see http://a.b/c?d=1 , a.b@c.de ."),
        (
            "The - e-mail non-stop non-fat " + " ".join(map(str, range(999))),
            "E-mail non-EU well-off a/b",
            "E-mail non-EU well - off a / b",
        ),
    ],
    ids=range(7),
)
def test_prose_is_cut_as_the_corpus_was(vocabulary, text, tokens):
    tokenizer = ProseTokenizer.like(set(vocabulary.split()))
    assert tokenizer(text) == ProseTokenizer(**tokenizer.state())(text) == tokens.split()


@given(ANY_TEXT)
def test_prose_tokens_are_all_of_the_text_but_its_white_space(text):
    places = ProseTokenizer(["n't", "'a", "a'", "A."]).cut([text]).places
    assert "".join(text[a:b] for a, b in places) == "".join(text.split()) and (places[:, 0] < places[:, 1]).all()


@pytest.mark.parametrize(
    "tagger",
    [ll.CRF(), ll.CRF(buckets=1 << 12), ll.MEMM(order=2), ll.HMM(), ll.CRF(lambda tokens, i: {"w": tokens[i].lower()})],
    ids=range(5),
)
def test_from_tagger_sees_the_tokens_of_training(tagger):
    extractor = ll.Extractor.from_tagger(tagger.fit(X, Y))
    for ours, theirs in zip(extractor.predict([text for text, _ in SENTENCES]), tagger.predict_spans(X), strict=True):
        assert [(span.label, span.probability) for span in ours] == [(span.label, span.probability) for span in theirs]
    parts = extractor.predict(pieces(DOCUMENT[0]))
    assert [span[2:] for span in extractor.predict([DOCUMENT[0]])[0]] == [span[2:] for own in parts for span in own]


def test_from_tagger_saves_and_goes_on_learning(crf, tmp_path):
    ll.Extractor.from_tagger(crf).save(tmp_path / "m")
    loaded = ll.load(tmp_path / "m")
    assert loaded.predict([DOCUMENT[0]]) == ll.Extractor.from_tagger(crf).predict([DOCUMENT[0]])
    assert found(loaded.partial_fit(["On Monday."] * 5, [[(3, 9, "DAY")]] * 5), "On Monday.") == [("DAY", "Monday")]
    iob1 = ll.CRF().fit(X, [[label.replace("B-", "I-") for label in labels] for labels in Y])
    with pytest.raises(ValueError, match="IOB2"):
        ll.Extractor.from_tagger(iob1).partial_fit(SENTENCES)


def test_the_sentences_of_a_text_are_one_document():
    crf = ll.CRF().fit(X, Y, documents=[number // 8 for number in range(len(X))])
    sentences = [["Zed", "flew", "to", "London", "."], ["Zed"]]
    together, apart = (
        [s.probability for own in crf.predict_spans(sentences, documents=ids) for s in own] for ids in ([0, 0], None)
    )
    extractor = ll.Extractor.from_tagger(crf)
    assert [span.probability for span in extractor.predict(["Zed flew to London. Zed"])[0]] == together != apart
    scores = [crf.explain(each, document=sentences).score for each in sentences]
    assert extractor.explain("Zed flew to London. Zed").score == pytest.approx(sum(scores))


def test_from_a_tagger_of_characters_or_of_parts_of_speech():
    crf = ll.CRF("characters").fit([list("我在北京A1。")], [["O", "O", "B-LOC", "I-LOC", "I-LOC", "I-LOC", "O"]])
    assert found(ll.Extractor.from_tagger(crf), "我在北京A1。我在北京 A1。") == [("LOC", "北京A1"), ("LOC", "北京 A1")]
    crf = ll.CRF().fit([words := ["I", "do", "n't", "."]], [tags := ["PRON", "AUX", "PART", "PUNCT"]])
    (spans,) = ll.Extractor.from_tagger(crf).predict(["I don't."])
    assert [(span.text, span.label) for span in spans] == list(zip(words, tags, strict=True))
    assert [span.probability for span in spans] == pytest.approx(crf.predict_proba([words])[0].max(axis=1))


def test_taggers_that_cannot_read_raw_text():
    for features, token, message in ("words", ("a", "DT"), "reads 2 columns"), (None, {"a": 1}, "made beforehand"):
        with pytest.raises(ValueError, match=message):
            ll.Extractor.from_tagger(ll.CRF(features).fit([[token]], [["B-X"]]))
