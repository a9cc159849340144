"""`slopewise explore` as a shell sees it."""

import json
import os
import subprocess
import sys

import pytest
from invented import houses

import slopewise as sw
from slopewise.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)


def test_text_and_json_are_those_of_python(capsys):
    found = sw.explore("houses.csv", "sold", ignore="grade")
    command = "explore houses.csv --target sold --ignore grade"
    assert main(command.split()) == 0
    assert capsys.readouterr().out == f"{found}\n"
    assert main([*command.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == found.to_dict()
    assert found.result.command == f"slopewise {command}"


def test_a_report_never_replaces_the_table(tmp_path, capsys):
    before = (tmp_path / "houses.csv").read_bytes()
    assert main(["explore", "houses.csv", "--report", "houses.csv"]) == 2
    assert "also an input" in capsys.readouterr().err
    with pytest.raises(sw.InputError, match="also an input"):
        sw.explore("houses.csv").report("houses.csv")
    assert (tmp_path / "houses.csv").read_bytes() == before
    assert main(["explore", "houses.csv", "--report", "houses.html"]) == 0
    assert "<svg" in (tmp_path / "houses.html").read_text(encoding="utf-8")


def test_text_needs_neither_unicode_nor_matplotlib():
    script = (
        "import sys; from slopewise.cli.main import main; main(['explore', 'houses.csv']);"
        "assert 'matplotlib' not in sys.modules"
    )
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, check=True)
    assert b"\\u" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
