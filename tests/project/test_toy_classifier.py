"""A sort of classifier is one module, which this one plays, and one line in the list of sorts."""

import itertools
import json
from dataclasses import dataclass

import checks
import numpy as np
import partial_checks
import pytest
from random_classifiers import random_table

import aspx
from aspx._asp.solver import Source
from aspx._classifiers.backend import Backend
from aspx._classifiers.backends import named
from aspx._classifiers.saved_parts import require
from aspx._classifiers.sorts import SORTS, Sort
from aspx._model.decider import Decider
from aspx._model.model import Model
from aspx._model.table import Table
from aspx._variables.domain import Domain
from aspx._variables.schema import Schema, number_influences


@dataclass(frozen=True)
class Quorum(Decider):
    """A motion passes if at least so many vote for it."""

    backends = ("rules",)

    schema: Schema
    needed: int

    def decide(self, points):
        return (points.sum(axis=1, keepdims=True) >= self.needed).astype(int)

    def tabulate(self):
        return Table.of(self.schema, self.decide)

    def only(self, schema, c):
        return self


class QuorumModel(Model):
    description = "a quorum"

    def saved_parts(self):
        return {"quorum": self.decider.needed}

    @classmethod
    def from_saved(cls, outline, data):
        require(data["quorum"] in range(outline.schema.width + 1), "its quorum is no number of voters")
        return cls(outline.schema, Quorum(outline.schema, data["quorum"]), outline.edges, outline.target)


class RulesBackend(Backend):
    """A rule for each evaluation."""

    def serves(self):
        return self.model.can_tabulate()

    def forces(self, values=None):
        schema, words, rules = self.model.schema, self.facts.terms, ""
        for row in self.model.table.every_evaluation().tolist():
            inside = "box(B)" + "".join(f", allowed(B,{words.pair(o, row[o])})" for o in schema.observations)
            rules += f"possible(B) :- {inside}.\n"
            for c in schema.classifications:
                name, value = words.names[c], words.values[c][row[c]]
                rules += f"_escapes(B,{name},V) :- {inside}, domain({name},V), V != {value}.\n"
        return Source(self.library.rules("forces") + rules)


def quorum(voters, needed):
    schema = Schema([Domain(name, ["no", "yes"]) for name in voters], [Domain("motion", ["fails", "passes"])])
    model = QuorumModel(schema, Quorum(schema, needed), number_influences(schema, None), schema.width)
    return aspx.Classifier(model)


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    sort = Sort(backends={"rules": f"{__name__}:RulesBackend"}, models={"quorum": f"{__name__}:QuorumModel"})
    monkeypatch.setitem(SORTS, "quorum", sort)


VOTES = {"ann": "yes", "bo": "yes", "cy": "yes", "di": "no"}


def test_a_sort_that_is_listed_is_explained_by_its_own_backend():
    why = aspx.Explainer(quorum(VOTES, needed=2))
    pairs = itertools.combinations(["ann", "bo", "cy"], 2)
    assert sorted(tuple(reason) for reason in why.prime_implicants(VOTES)) == list(pairs)
    assert checks.backend_of(why) == "rules"
    assert why.account(VOTES).about["Classifier"] == "a quorum, which takes 4 findings"


def test_it_is_saved_and_opened_in_its_own_form(tmp_path):
    quorum(VOTES, needed=3).save(path := tmp_path / "quorum.json")
    data = json.loads(path.read_text())
    assert data["quorum"] == 3
    table = aspx.load(path).table()
    assert np.array_equal(table["motion"] == "passes", (table[list(VOTES)] == "yes").sum(axis=1) >= 3)
    path.write_text(json.dumps(data | {"quorum": 9}))
    with pytest.raises(aspx.AspxError, match=r"damaged.*no number of voters"):
        aspx.load(path)


@pytest.mark.parametrize("seed", range(4))
def test_a_backend_that_is_listed_serves_every_kind(seed):
    case = random_table(seed, binary=seed % 2)
    with named("rules"):
        why = aspx.Explainer(case.clf, case.target)
    checks.check_all(why, case)
    checks.check_boxes(why, case)
    partial_checks.check_recourse(why, case, case.sigma[0], seed)
    assert checks.backend_of(why) == "rules"
