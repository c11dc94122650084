import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kss.errors import InputError
from kss.objects.documents import Source, validate
from kss.objects.selectors import LabelSelector, NodeSelector

KEYS, VALUES = "ab", ["", "x", "7", "-3", "010", "1.5", "²"]
INTEGERS = {"7": 7, "-3": -3, "010": 10}
LABELS = st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES))


def expressions(operators, fewest, most):
    values = st.lists(st.sampled_from(VALUES), min_size=fewest, max_size=most)
    return st.fixed_dictionaries(
        {"key": st.sampled_from(KEYS), "operator": st.sampled_from(operators), "values": values}
    )


FOR_LABELS = expressions(["In", "NotIn"], 1, 3) | expressions(["Exists", "DoesNotExist"], 0, 0)
FOR_NODES = FOR_LABELS | expressions(["Gt", "Lt"], 1, 1)


def admitted(expression):
    """The values that an expression lets its label have, where None is no label."""
    named, anything = set(expression["values"]), {None, *VALUES}
    if compare := {"Gt": operator.gt, "Lt": operator.lt}.get(expression["operator"]):
        bounds = [INTEGERS[text] for text in named if text in INTEGERS]
        return {text for text, number in INTEGERS.items() for bound in bounds if compare(number, bound)}
    return {"In": named, "NotIn": anything - named, "Exists": set(VALUES), "DoesNotExist": {None}}[
        expression["operator"]
    ]


def satisfied(term, labels):
    return all(labels.get(expression["key"]) in admitted(expression) for expression in term)


@given(LABELS, st.lists(FOR_LABELS, max_size=2), st.lists(LABELS, min_size=5, max_size=5))
def test_a_label_selector_needs_every_entry(exact, term, candidates):
    selector = LabelSelector.model_validate({"matchLabels": exact, "matchExpressions": term})
    as_expressions = [{"key": key, "operator": "In", "values": [value]} for key, value in exact.items()]
    for labels in (exact, *candidates):
        assert selector.matches(labels) == satisfied(as_expressions + term, labels)


@given(st.lists(st.lists(FOR_NODES, max_size=2), max_size=2), st.lists(LABELS, min_size=5, max_size=5))
def test_a_node_selector_needs_one_term_that_is_not_empty(terms, candidates):
    selector = NodeSelector.model_validate({"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]})
    for labels in candidates:
        assert selector.matches("node", labels) == any(satisfied(term, labels) for term in terms if term)


ANYTHING = st.sampled_from(["a", "In", "Gt", "Exists", "in", 7, True, [], ["7"], [7], ["1", "2"], ["9" * 5000], {}])


@given(st.fixed_dictionaries({"key": ANYTHING, "operator": ANYTHING}, optional={"values": ANYTHING}), LABELS)
def test_any_expression_is_used_or_refused_with_its_place(expression, labels):
    try:
        outcome = str(validate(LabelSelector, {"matchExpressions": [expression]}, Source("f")).matches(labels))
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("True", "False", "f: matchExpressions[0]"))


@pytest.mark.parametrize(("name", "matches"), [("a", True), ("b", False)])
def test_fields_select_by_name(name, matches):
    field = {"key": "metadata.name", "operator": "In", "values": ["a"]}
    assert NodeSelector.model_validate({"nodeSelectorTerms": [{"matchFields": [field]}]}).matches(name, {}) is matches
