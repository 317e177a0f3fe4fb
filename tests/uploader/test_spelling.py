"""Keys and text as MLflow accepts them. Its own validator is the oracle."""

from hypothesis import given, settings
from hypothesis import strategies as st

from importer.uploader.mapping import spelling


def test_illegal_characters_become_underscores_and_the_rest_stays():
    written = ["recall@5", "timing(s)/gen", "lm loss", "损失", "pre\u0301cision", "/a//b/", "../up"]

    assert list(spelling.keys(written).values()) == [
        "recall_5",
        "timing_s_/gen",
        "lm loss",
        "损失",
        "précision",
        "_/a/_/b/_",
        "__/up",
    ]


def test_a_legal_key_keeps_its_spelling_when_another_cleans_to_it():
    legal = spelling.keys(["recall@5", "recall#5", "recall_5"])

    assert (legal["recall_5"], len(set(legal.values()))) == ("recall_5", 3)


def test_a_key_that_comes_later_leaves_the_earlier_ones_alone():
    assert spelling.keys(["a@b", "a#b"])["a@b"] == spelling.keys(["a@b"])["a@b"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("a./_@ \n\u0301") | st.text() | st.text(max_size=2).map(lambda end: "k" * 300 + end)))
def test_any_keys_become_legal_and_distinct(written):
    from mlflow.utils.validation import _validate_param_name, _validate_tag

    legal = spelling.keys(written)

    assert len(set(legal.values())) == len(set(written))
    for key in legal.values():
        _validate_param_name(key)
        _validate_tag(key, "")


def test_values_fit_and_hold_nothing_that_a_database_refuses():
    assert spelling.params({"a": "x" * 7000, "b": "nul\0 half\udc80"}) == {"a": "x" * 6000, "b": "nul\ufffd half\ufffd"}
