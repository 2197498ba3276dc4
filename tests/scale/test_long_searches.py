"""A long search shows its progress, and keeps what it has found when time or Ctrl-C ends it."""

import io
import signal
import threading

import pytest
from checks import backend_of

import aspx
from aspx._clock import OutOfTime
from benchmarks import datasets
from benchmarks.questions import random_features


@pytest.fixture(scope="module")
def hepar():
    """A patient with far more prime implicants than can be listed."""
    clf = aspx.from_network(aspx.examples.hepar().network, target="Cirrhosis")
    return clf, {name: clf.domains[name][-1] for name in clf.observations}


@pytest.fixture(scope="module")
def tan():
    frame = random_features(20, 2, 30)
    return aspx.fit(frame, "class", structure="tan"), frame.iloc[0].drop("class").to_dict()


@pytest.fixture
def no_answer_in_time(monkeypatch):
    def give_up(*arguments):
        raise OutOfTime

    monkeypatch.setattr("aspx._asp.solver._Solver.enumerate", give_up)
    monkeypatch.setattr("aspx._classifiers.network.backend.NetworkBackend.cheapest_points", give_up)


@pytest.fixture
def ctrl_c_at_the_third_answer(monkeypatch):
    from aspx._asp.solver import _Decoder

    shown, seen = _Decoder.shown, []

    def counting(self, model):
        seen.append(model)
        if len(seen) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return shown(self, model)

    monkeypatch.setattr(_Decoder, "shown", counting)


@pytest.mark.parametrize("kind", ["prime_implicants", "contrastive"])
def test_ctrl_c_keeps_the_answers(wide, kind, ctrl_c_at_the_third_answer):
    why = aspx.Explainer(aspx.fit(wide, wide.columns[-1]))
    with pytest.raises(aspx.Interrupted) as stop:
        getattr(why, kind)(wide.iloc[0], limit=None)
    partial = stop.value.partial
    assert isinstance(stop.value, KeyboardInterrupt) and len(partial) >= 3 and not partial.complete
    assert len(getattr(why, kind)(wide.iloc[0], limit=2)) == 2


def test_at_ctrl_c_the_command_line_prints_them(wide, tmp_path, cli, ctrl_c_at_the_third_answer):
    wide.to_csv(tmp_path / "wide.csv", index=False)
    options = ["--target", wide.columns[-1], "--row", 0, "--kind", "prime_implicants", "--limit", 10**9]
    run = cli("explain", tmp_path / "wide.csv", *options)
    assert run.exit_code == 130 and "prime implicants of" in run.stdout and "Incomplete" in run.stdout


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_alone(wide, terminal, tune, monkeypatch):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: terminal})()
    tune(quiet_seconds=0)
    monkeypatch.setattr("sys.stderr", screen)
    aspx.Explainer(aspx.fit(wide, wide.columns[-1])).prime_implicants(wide.iloc[0], limit=None, timeout=0.3)
    assert ("so far" in screen.getvalue()) == terminal


def test_a_reason_so_far_forces_the_decision(hepar, no_answer_in_time, monkeypatch):
    clf, x = hepar
    found = aspx.Explainer(clf).prime_implicants(x)
    assert not found and not found.complete and "not yet proved minimal" in str(found)
    assert found.so_far.items() <= x.items()
    monkeypatch.undo()
    assert aspx.Explainer(clf).contrastive(x, frozen=list(found.so_far)).complete
    assert not aspx.Explainer(clf).contrastive(x, frozen=list(found.so_far))


@pytest.mark.parametrize(("kind", "options"), [("contrastive", {"smallest": True}), ("recourse", {})])
def test_a_change_so_far_flips_the_decision(tan, kind, options, no_answer_in_time):
    clf, x = tan
    found = getattr(aspx.Explainer(clf), kind)(x, **options)
    assert not found.complete and "not yet proved" in str(found) and "0 " not in str(found)[:2]
    assert clf.evaluate(x | dict(found.so_far))["class"] != found.value


def test_a_finished_search_has_nothing_so_far(admissions, applicant):
    assert admissions.prime_implicants(applicant).so_far is None


@pytest.mark.parametrize("seed", range(4))
def test_bounds_on_tan_give_the_encodings_own_answers(seed, tmp_path):
    frame = random_features(9, 2 + seed % 2, 4)
    clf, costs = (
        aspx.fit(frame, "class", structure="tan"),
        dict(zip(frame.columns[:9], [1, 2, 3] * 3, strict=True)),
    )
    text = (aspx.encodings_path() / "recourse.lp").read_text()
    (tmp_path / "recourse.lp").write_text(f"{text}\nedited.\n")
    with aspx._classifiers.backends.named("network"):
        bounded, plain = aspx.Explainer(clf), aspx.Explainer(clf, encodings=tmp_path)
    assert backend_of(bounded) == "network"
    for row in range(3 * seed, 3 * seed + 3):
        for options in ({}, {"costs": costs}, {"costs": costs, "max_changes": 1}):
            assert bounded.recourse(frame.iloc[row], **options) == plain.recourse(frame.iloc[row], **options)


def test_recourse_on_wide_tan_is_complete(tan):
    clf, x = tan
    found = aspx.Explainer(clf).recourse(x, costs={name: 1 + at / 7 for at, name in enumerate(x)}, timeout=60)
    assert found.complete and all(clf.evaluate(x | dict(change))["class"] != found.value for change in found)


@pytest.mark.slow
def test_a_flat_counterfactual_that_runs_out_of_time_lists_what_is_undecided():
    clf, (x,) = datasets.hard_network("andes", 1)
    found = aspx.Explainer(clf).counterfactual(x, timeout=0)
    assert found.undecided and not found.complete


@pytest.mark.slow
def test_a_reason_so_far_on_a_hard_network_is_smaller_than_the_instance():
    clf, (x,) = datasets.hard_network("pigs", 1)
    found = aspx.Explainer(clf).prime_implicants(x, limit=1, timeout=3)
    assert len(found.so_far or found[0]) < len(x)
