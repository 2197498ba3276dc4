"""What the manual showed at a release keeps working, unless CHANGELOG.md says how to upgrade.

`released/` has that part of the interface, and a saved classifier of each sort. Do not edit those files to
allow a change: list it in `BREAKS`. After a release, replace the interface with what this file prints when it
is run, and empty `BREAKS`.
"""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import pandas as pd
import pytest

import aspx
from aspx._asp.program import PUBLIC
from aspx._cli.main import main

RELEASED = Path(__file__).with_name("released")
ROOT = Path(__file__).resolve().parents[2]
# Each deliberate break, as `breaks` words it, with words of the upgrade step in CHANGELOG.md.
BREAKS = {
    "Flip.twin is gone": "`flip.twins[0]`",
    "Audit.joint is gone": "`audit.joint_twins[position][0]`",
    "aspx audit lost --exclude": "`--exclusions FILE.json`",
    "aspx clingo lost --exclude": "`--exclusions FILE.json`",
    "aspx facts lost --exclude": "`--exclusions FILE.json`",
    "aspx fit lost --exclude": "`--exclusions FILE.json`",
    "aspx predict lost --exclude": "`--exclusions FILE.json`",
    "aspx query lost --exclude": "`--exclusions FILE.json`",
}


def parameters(function):
    """Each with its place, if it may be given by position, and its default."""
    found = []
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = f"{at}: " if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        found.append(place + str(parameter.replace(annotation=parameter.empty)).replace("=", " = ", 1))
    return found


def result_types():
    """The types that public methods return, exported or not."""
    why = aspx.Explainer(aspx.examples.admissions())
    x = dict.fromkeys(why.classifier.observations, "+")
    audit = aspx.audit(why.classifier, why.classifier.table(), protected=["gpa"])
    kinds = "prime_implicants minimum_cardinality contrastive recourse attribution pros_and_cons defeaters"
    results = [audit, why.query("p.", x), *(getattr(why, kind)(x) for kind in kinds.split())]
    for result in results:  # grows by the results that a result holds
        for name in fields(type(result)):
            value = getattr(result, name)
            parts = value[:1] if isinstance(value, tuple) else [value]
            results += filter(dataclasses.is_dataclass, parts)
    return {type(result).__name__: type(result) for result in results}


def fields(kind):
    found = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return [field.name for field in found if not field.name.startswith("_")]


def names():
    things = {name: getattr(aspx, name) for name in aspx.__all__} | result_types()
    things |= {f"examples.{name}": getattr(aspx.examples, name) for name in aspx.examples.__all__}
    found = {"exports": [f"aspx.{name}" for name in aspx.__all__]}
    for name, thing in things.items():
        found[name] = parameters(thing) if inspect.isfunction(thing) or name == "Explainer" else []
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            found |= {f"{name}.{member}": [] for member in fields(thing)}
            for member, value in inspect.getmembers(thing):
                if not member.startswith("_"):
                    found[f"{name}.{member}"] = parameters(value) if inspect.isfunction(value) else []
    return found


def predicates():
    root = aspx.encodings_path()
    texts = {
        path.relative_to(root).as_posix(): path.read_text("utf-8") for path in sorted(root.rglob("*.lp"))
    }
    return {"predicates": [f"{name}/{arity}" for name, arity in PUBLIC], "encodings": list(texts)} | {
        name: re.findall(r"^#(?:show|const) .*\.", text, re.MULTILINE) for name, text in texts.items()
    }


def flags(option):
    """Its spellings and choices, its default, and how it is given."""
    info = option.to_info_dict()
    default = info["default"]
    for flag in info["opts"] + info["secondary_opts"]:
        for choice in info["type"].get("choices", [""]):
            yield f"{flag} {choice}".strip() + (f" = {default}" if type(default) in (int, str) else "")
        if type(default) is float or default is True:
            yield f"{flag} = {default}"
        if info.get("is_flag"):
            yield f"{flag} takes no value"
        if info["multiple"] or info["nargs"] == -1:
            yield f"{flag} may be repeated"
        if info["required"]:
            yield f"{flag} is required"


def interface():
    commands = {
        f"aspx {name}": [part for option in command.params for part in flags(option)]
        for name, command in main.commands.items()
    }
    return predicates() | names() | commands


def code_in_the_manual():
    """The samples and the inline code of every page that is written for users."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name != "architecture.md")
    return "\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))


def documented(whole, code):
    """The part of an interface that this code shows. A member counts if its own name is there."""
    words = set(re.findall(r"\w+", code))

    def is_shown(name):
        if name.startswith("aspx "):
            return name in code
        return re.split(r"[./]", name.removesuffix(".lp"))[-1] in words

    kept = {name: parts for name, parts in whole.items() if is_shown(name)}
    kept["predicates"] = whole["predicates"]  # test_manual.py finds each in the reference
    for listing in ("exports", "encodings"):
        kept[listing] = list(filter(is_shown, whole[listing]))
    return kept


def breaks(released, now):
    """What is gone or changed, and what a caller must now give and did not have to."""
    for name, parts in released.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        # An argument may stop being required.
        lost = [part for part in parts if part not in now[name] and not part.endswith(" is required")]
        # A flag that is gone is one break, whatever else was recorded of it.
        lost = [part for part in lost if not any(part.startswith(f"{other} ") for other in lost)]
        yield from (f"{name} lost {part}" for part in lost)
        added = [part for part in now[name] if part not in parts]
        if name.startswith("aspx "):
            needed = [part for part in added if part.endswith(" is required")]
        else:
            needed = [part for part in added if re.fullmatch(r"(\d+: )?\w+", part)]
        yield from (f"{name} now needs {part}" for part in needed)


def test_what_the_manual_showed_stays_but_for_the_listed_breaks():
    (path,) = RELEASED.glob("interface-*.json")
    assert sorted(breaks(json.loads(path.read_text()), interface())) == sorted(BREAKS)


def test_the_changelog_has_an_upgrade_step_for_each_break():
    unreleased = (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1]
    steps = unreleased.partition("### To upgrade")[2]
    assert [change for change, words in BREAKS.items() if words not in steps] == []


def test_only_what_the_manual_shows_is_held():
    whole = {"Walk.steps": [], "Walk.inner": [], "aspx fit": ["--out"], "aspx debug": []}
    whole |= {"predicates": [], "exports": ["aspx.fit", "aspx.Walk"], "encodings": ["a.lp", "support/b.lp"]}
    assert documented(whole, "`aspx fit` `found.steps` `a.lp`") == {
        "Walk.steps": [],
        "aspx fit": ["--out"],
        "predicates": [],
        "exports": ["aspx.fit"],
        "encodings": ["a.lp"],
    }


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda x, y=0, *, n_jobs=1, new=2: None, []),
        (lambda x, y=0, *, n_jobs=None: None, ["f lost n_jobs = 1"]),
        (lambda x, new=2, y=0, *, n_jobs=1: None, ["f lost 1: y = 0"]),
        (lambda x, y=0, *, n_jobs=1, new: None, ["f now needs new"]),
    ],
)
def test_a_change_that_would_break_a_caller_is_noticed(changed, expected):
    released = {"f": ["0: x", "1: y = 0", "n_jobs = 1"]}
    assert list(breaks(released, {"f": parameters(changed)})) == expected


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


def as_json(held):
    """A line for each name."""
    lines = (f" {json.dumps(name)}: {json.dumps(parts)}" for name, parts in held.items())
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    print(as_json(documented(interface(), code_in_the_manual())))
