import pytest

from harness.spec.templates import TemplateError, as_list, fill


def test_lm_evals_settings_and_our_filter():
    template = "{{ q | regex_replace('[0-9]', '#') }}\n{{ options | lettered }}\n"
    assert fill(template, {"q": "<b>1", "options": ["x", "y"]}) == "<b>#\n(A) x\n(B) y\n"


def test_a_documents_text_is_not_a_template():
    assert fill("{{ q }}", {"q": "{{ 1 + 1 }}"}) == "{{ 1 + 1 }}"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ questoin }}", "Did you mean 'question'"),
        ("{{ question", "Not a valid Jinja template"),
        ("{{ question.__class__.__mro__ }}", "unsafe"),
        ("{{ options.append(1) }}", "unsafe"),
        ("{% include 'setup.cfg' %}", "failed"),
        ("{{ options | random }}", "No filter named 'random'"),
        ("{{ 'x' * 10 ** 12 }}", "too large"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{% for _ in range(99999) %}{{ 'x' * 9999 }}{% endfor %}", "more than 1,000,000 characters"),
        ("{{ hint }}", "a value is empty"),
        ("{{ question | lettered }}", "takes a list"),
    ],
)
def test_refusals(template, message):
    with pytest.raises(TemplateError, match=message):
        fill(template, {"question": "Why?", "options": [], "hint": None})


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('["a", "b, c"]', ["a", "b, c"]),
        (""" ['a', "it's", ' '] """, ["a", "it's", " "]),
        ("['a' 'b']", None),
        ("[print(1)]", None),
        ("a, b", None),
    ],
)
def test_lists_written_as_text(text, items):
    assert as_list(text) == items
