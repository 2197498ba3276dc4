"""The accelerators run only with the encodings that they assume, wherever an edit is made."""

import shutil

import pytest

import aspx
from aspx._asp import library
from aspx._asp.digests import DIGESTS


def test_each_pinned_digest_is_that_of_its_encoding():
    """If this fails, check the accelerators that assume the file before you pin its new digest."""
    root = aspx.encodings_path()
    paths = {path.relative_to(root).with_suffix("").as_posix(): path for path in root.rglob("*.lp")}
    assert {name: library.digest(path.read_text("utf-8")) for name, path in paths.items()} == DIGESTS


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        (":- ", ":-\n  % why\n  ", True),
        ("#show keep/1.", "%* nothing\nis shown *%", True),
        ("not ", "not not ", False),
        ("not ", "not", False),
        ("#show keep/1.", '#show keep/1. :- keep("%").', False),
    ],
)
def test_comments_layout_and_show_are_no_edit(old, new, same):
    text = (aspx.encodings_path() / "prime_implicants.lp").read_text("utf-8")
    assert old in text
    assert (library.digest(text.replace(old, new)) == library.digest(text)) == same


@pytest.fixture
def append_in_place(tmp_path, monkeypatch):
    """Stands a copy in the place of the installed folder, and adds rules to one of its files."""
    folder = shutil.copytree(aspx.encodings_path(), tmp_path / "installed")
    monkeypatch.setattr(library, "encodings_path", lambda: folder)

    def append(name, rules):
        with (folder / name).open("a") as file:
            file.write(rules)

    return append


def test_probable_reasons_follow_an_edit_in_place(append_in_place, applicant):
    clf = aspx.examples.admissions()
    assert any("gpa" in reason for reason in aspx.Explainer(clf).probable_reasons(applicant))
    append_in_place("probable_reasons.lp", ':- keep("gpa").')
    assert not any("gpa" in reason for reason in aspx.Explainer(clf).probable_reasons(applicant))


def test_recourse_follows_an_edit_in_place(append_in_place, applicant, representation):
    append_in_place("recourse.lp", ':- change("gpa",_).')
    found = aspx.Explainer(aspx.examples.admissions()).recourse(applicant)
    assert list(found) == [{"first_time": "+", "exam": "+"}]


def test_an_audit_follows_an_edit_in_place(append_in_place):
    clf = aspx.examples.admissions()
    append_in_place("protected_flip.lp", ':- twin(1,"exam","-").')
    audit = aspx.audit(clf, clf.table(), protected=["exam"])
    assert audit.flips and all(flip.evaluation["exam"] == "+" for flip in audit.flips)


def test_an_edit_in_place_to_forces_leaves_a_counterfactual_alone(append_in_place, applicant, representation):
    append_in_place("forces.lp", ":- box(_).")
    found = aspx.Explainer(aspx.examples.admissions()).counterfactual(applicant)
    assert [edge.source for edge in found.potential] == ["first_time", "exam"]
