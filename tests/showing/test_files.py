"""Saved files are replaced whole or not at all, wherever they lie."""

import os
from pathlib import Path

import pytest

from aspx import AspxError
from aspx._files.writing import write

posix = pytest.mark.skipif(os.name != "posix", reason="this needs links, pipes and modes")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failed_write_leaves_the_old_file_and_no_other(admissions, applicant, tmp_path, monkeypatch):
    def disk_full(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    (tmp_path / "graph.dot").write_text("precious")
    monkeypatch.setattr("pathlib.Path.write_bytes", disk_full)
    with pytest.raises(AspxError, match="No space left"):
        admissions.counterfactual(applicant).plot(tmp_path / "graph.dot")
    assert contents(tmp_path) == {"graph.dot": "precious"}


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_several_outputs_are_all_replaced_or_none(cli, tmp_path, monkeypatch, step):
    works, calls = getattr(Path, step), []

    def third_fails(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise PermissionError(13, "Permission denied")
        return works(*arguments)

    monkeypatch.chdir(tmp_path)
    old = {"a.csv": "first", "c.json": "last"}
    for name, text in old.items():
        Path(name).write_text(text)
    monkeypatch.setattr(Path, step, third_fails)
    result = cli("audit", "example:admissions", "--out", "a.csv", "--out", "b.csv", "--out", "c.json")
    assert result.exit_code != 0 and "cannot write c.json: Permission denied" in result.stderr
    assert contents(tmp_path) == old


@posix
@pytest.mark.parametrize(
    "name", ["x" * 300 + ".csv", "x" * 300 + "/a.csv", "loop.csv", "loop.csv/a.csv", "folder.csv", "a\0.csv"]
)
def test_a_path_that_cannot_be_written_is_refused(cli, tmp_path, name):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    (tmp_path / "folder.csv").mkdir()
    result = cli("audit", "example:admissions", "--out", tmp_path / name)
    assert result.exit_code != 0 and "cannot write" in result.stderr
    with pytest.raises(AspxError, match="cannot write"):
        write(tmp_path / name, "text")


def test_a_draft_lies_beside_its_target_however_long_that_name(tmp_path, monkeypatch):
    move, drafts = Path.replace, []
    monkeypatch.setattr(Path, "replace", lambda draft, file: (drafts.append(draft), move(draft, file)))
    write(tmp_path / ("x" * 255), "text")
    assert [draft.parent for draft in drafts] == [tmp_path]
    assert contents(tmp_path) == {"x" * 255: "text"}


@posix
def test_links_and_modes_are_kept_and_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "old").touch(0o640)
    (tmp_path / "link").symlink_to("old")
    write(tmp_path / "link", "text")
    write(tmp_path / "new", "text")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "old").read_text() == "text"
    assert (tmp_path / "old").stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(tmp_path / "pipe", "text")
        assert reader.read() == b"text"
    assert (tmp_path / "pipe").is_fifo()
