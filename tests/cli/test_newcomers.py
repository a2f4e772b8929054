"""Slips that a first-time user makes, and what the commands say to them."""

import json
import unicodedata
from pathlib import Path

import loglinear as ll


def without_second_column():
    lines = Path("test.txt").read_text().split("\n")
    Path("short.txt").write_text("\n".join(" ".join(line.split()[::2]) for line in lines))


def test_gold_labels_are_not_taken_for_a_missing_input_column(run, columns):
    without_second_column()
    run("train train.txt -o m")
    run("predict m short.txt", fails="short.txt, line 1: the last column holds labels")
    sentences = list(ll.read_sentences("train.txt"))
    X, y = [each.tokens for each in sentences], [each.labels for each in sentences]
    ll.CRF().fit(X, y).save("attributes")
    run("predict attributes test.txt", fails="use --format columns")
    ll.CRF("words").fit(X, y).save("python")
    assert "the last column holds labels" in run("predict python short.txt").err
    assert not run("predict python test.txt").err


def test_another_taggers_labels_may_be_input(run):
    Path("stacked.txt").write_text("a X X\nb Y Y\n\n" * 5)
    run("train stacked.txt -o m")
    assert run("predict m", "a X\nb Y\n" * 3).out.startswith("a X X\n")


def test_an_error_in_development_data_names_its_file(run, columns):
    without_second_column()
    run("train train.txt -o m --dev short.txt", fails="short.txt, line 1")


def test_other_formats_are_not_taken_for_columns(run):
    Path("news.txt").write_text("sport\tthe match ended in a draw\nmoney\tshares fell\n")
    run("train news.txt -o m", fails="use --format text")
    Path("rows").write_text("+1 1:2 2:1\n-1 1:3\n")
    run("train rows -o m", fails="name its --format")


def test_a_label_before_a_document_is_found_line_by_line(run):
    run("train - -o m --format text", "sport\tball\nmoney\tbank sport\n" * 3)
    lines = ["sport\tball", "bank", "bank bank\tnow"]
    together = run("predict m -p", "\n".join(lines)).out
    assert together == "".join(run("predict m -p", line).out for line in lines)


def test_a_class_weight_may_be_for_a_label_with_an_equals_sign(run):
    Path("pay.csv").write_text("job,pay\n" + "a,<=50K\na,>50K\na,>50K\n")
    assert "of the column 'pay'" in run("train pay.csv -o m --class-weight <=50K=9").err
    assert run("predict m", "job\na\n").out.endswith("a,<=50K\n")
    run("train pay.csv -o m --class-weight a=b", fails="--class-weight takes a number")


def test_evaluate_warns_of_labels_that_the_model_lacks(run):
    run("train - -o m --format text", "sport\tball\nmoney\tbank\n")
    assert "no label 'Money'" in run("evaluate m -", "sport\tball\nMoney\tbank\n").err
    assert not run("evaluate m -", "sport\tball\n").err


def test_evaluate_asks_for_data_after_a_model(run, columns):
    run("train train.txt -o m --model hmm")
    run("evaluate m", fails="give labelled data after the model")


def test_baum_welch_finds_states_without_labels(run):
    run("train - -o m --states 2", "a\nb\na\nb\n\n" * 10)
    states = run("predict m", "a\nb\na\nb\n").out.split()[1::2]
    assert states[0] == states[2] != states[1] == states[3]
    run("train - -o m --states 2 --model crf", "a\nb\n", fails="--states does not apply to CRF")


def test_an_extractor_is_tuned(run):
    records = ({"text": f"{n} eggs", "label": [[0, 1, "QTY"]]} for n in range(9))
    Path("spans.jsonl").write_text("\n".join(map(json.dumps, records)))
    chosen = run("train spans.jsonl -o m --tune").out.split()[-1]
    assert ll.load("m").tagger_.c2 == float(chosen)
    assert "QTY" in run("predict m --jobs 2", "3 eggs\n").out
    assert run("predict m", '{"text": "3 eggs"}\n').out == run("predict m", "3 eggs\n").out


def test_a_tables_label_may_be_given_by_position(run):
    Path("pay.csv").write_text("job,pay,age\na,low,3\nb,high,4\n")
    for position in (1, -2):
        assert "of the column 'pay'" in run(f"train pay.csv -o m --label {position}").err


def test_a_model_of_documents_reads_a_column_of_a_table(run):
    run("train - -o m --format text", "sport\tball\nmoney\tbank\n")
    Path("new.csv").write_text("id,body\n1,ball\n")
    assert run("predict m new.csv --text body").out == "id,body,prediction\n1,ball,sport\n"


def test_json_lines_are_answered_a_block_at_a_time(run):
    record = '{"text": "%s", "label": "%s"}\n'
    run("train - -o m --format jsonl", record % ("ball", "sport") + record % ("bank", "money"))
    late = run("predict m", record % ("ball " * 99, "?") * 600 + "oops\n", fails="line 601")
    assert '"prediction": "sport"' in late.out


def test_help_groups_the_options(run):
    text = run("train -h").out
    assert text.index("Reading the data:") < text.index("--encoding") < text.index("Fitting:") < text.index("--c2")


def test_prose_or_csv_is_not_tagged_as_if_each_line_were_a_token(run):
    Path("a.txt").write_text("Li PER\nran O\n")
    run("train a.txt -o model")
    run("predict model", "Li flew to Rome\n", fails="--format slashed")
    assert run("predict model --format slashed", "Li ran\n").out == "Li/PER ran/O\n"
    assert run("predict model", "Li NNP PER\n").out == "Li NNP PER PER\n\n"
    Path("b.csv").write_text("Li,PER\nran,O\n")
    run("predict model b.csv", fails="b.csv, line 1: the model takes a token a line, but this looks like CSV")


def test_plain_tokens_are_not_taken_for_attributes(run, columns):
    run("train train.txt -o m")
    run("convert m exported --to crfsuite")
    run("predict exported", "two\nfigs\n", fails="line 1: the model takes ready-made attributes")
    run("predict exported", "two\tCD\n" * 20, fails="finds none that it knows")
    assert run("predict exported", "?\tUbias\n" * 20).out.count("\n") >= 20


def test_accents_mean_the_same_composed_or_not(run):
    X, y = [["José", "côté", "ﬁn"], ["Jose", "cote", "x"]], [["A", "B", "C"], ["B", "A", "A"]]
    apart, crf = [[unicodedata.normalize("NFKD", token) for token in X[0]]], ll.CRF("words").fit(X, y)
    assert crf.predict_proba(apart)[0].tolist() == crf.predict_proba(X[:1])[0].tolist()
    crf.save("m")
    Path("gold.txt").write_text("ﬁn C\nnew A\n", "utf-8")
    assert json.loads(run("evaluate m gold.txt --json").out)["unknown_words"]["rate"] == 0.5


def test_a_template_file_in_trouble_is_told_why(run, columns):
    for content, problem in ((b"", "starts with U or B\n"), (b"U0:%x[0,0]\n# caf\xe9", "line 2: it is not utf-8")):
        Path("template").write_bytes(content)
        run("train train.txt -o m --template template", fails=problem)
    assert ll.Template("\xa0U0:%x[0,0]").attributes(["a"]) == [["U0:a"]]


def test_columns_in_a_file_named_csv_may_start_with_a_comma_in_a_token(run):
    Path("a.csv").write_text("1,000 N\n\nab W\n")
    run("train a.csv --format columns -o model")
    assert run("predict model a.csv").out == "1,000 N N\n\nab W W\n\n"
