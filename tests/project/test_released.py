"""What was released keeps working. `released/` has its interface, and a saved classifier of each sort.

Nothing in that folder may be changed or removed. After a release, add what `interface()` then gives.
"""

import dataclasses
import inspect
import json
from pathlib import Path

import pandas as pd
import pytest

import aspx
from aspx._asp.program import PUBLIC
from aspx._cli.main import main

RELEASED = Path(__file__).with_name("released")


def parameters(function):
    """Each with its place, if it may be given by position."""
    own = inspect.signature(function).parameters.values()
    places = [f"{at}: " * (p.kind is p.POSITIONAL_OR_KEYWORD) for at, p in enumerate(own)]
    return [
        f"{at}{p.name}" + f" = {p.default!r}" * (p.default is not p.empty)
        for at, p in zip(places, own, strict=True)
    ]


def interface():
    why, x = (
        aspx.Explainer(aspx.examples.admissions()),
        dict.fromkeys(["work", "first_time", "exam", "gpa"], "+"),
    )
    audit = aspx.audit(why.classifier, why.classifier.table(), protected=["gpa"])
    results = [
        why.prime_implicants(x),
        why.minimum_cardinality(x),
        why.contrastive(x),
        audit.flips[0],
        audit.statistics[0],
    ]
    things = {name: getattr(aspx, name) for name in aspx.__all__} | {
        type(r).__name__: type(r) for r in results
    }
    things |= {f"examples.{name}": getattr(aspx.examples, name) for name in aspx.examples.__all__}
    found = {"predicates": [f"{name}/{arity}" for name, arity in PUBLIC]}
    found["encodings"] = sorted(path.name for path in aspx.encodings_path().glob("*.lp"))
    for name, thing in things.items():
        found[name] = parameters(thing) if inspect.isfunction(thing) or name == "Explainer" else []
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            fields = [f.name for f in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
            found |= {f"{name}.{member}": [] for member in fields}
            for member, value in inspect.getmembers(thing):
                if not member.startswith("_"):
                    found[f"{name}.{member}"] = parameters(value) if inspect.isfunction(value) else []
    for name, command in main.commands.items():
        infos = [option.to_info_dict() for option in command.params]
        found[f"aspx {name}"] = [
            f"{flag} {choice}".strip() + f" = {own['default']}" * (type(own["default"]) in (int, str))
            for own in infos
            for flag in own["opts"]
            for choice in own["type"].get("choices", [""])
        ]
    return found


@pytest.mark.parametrize("path", sorted(RELEASED.glob("interface-*.json")), ids=lambda path: path.stem)
def test_every_released_name_argument_default_and_flag_stays(path):
    now = interface()
    for name, released in json.loads(path.read_text()).items():
        released = [
            part.replace("n_jobs = 1", "n_jobs = None") for part in released
        ]  # the same, outside parallel_config
        assert set(released) <= set(now[name]), name
        assert [
            part for part in now[name] if part not in released and part[0].isdigit() and " = " not in part
        ] == []


@pytest.mark.parametrize("path", sorted(RELEASED.glob("v*.json")), ids=lambda path: path.stem)
def test_a_saved_classifier_opens_and_decides_as_it_did(path):
    """Each file's cases were decided by the classifier that was saved, before it was."""
    clf, cases = aspx.load(path), json.loads((RELEASED / "cases.json").read_text())[path.stem]
    for case in cases:
        assert clf.evaluate(case["instance"])[clf.target] == case["decision"]
        if "probabilities" in case:
            found = clf.predict_proba(pd.DataFrame([case["instance"]])).iloc[0].tolist()
            assert found == pytest.approx(case["probabilities"], abs=1e-9)
    assert [list(map(repr, pair)) for pair in clf.influences] == cases[0]["influences"]
    assert repr(dict(clf.domains)) == cases[0]["domains"]
