"""The examples in the README and the manual run, and print what they show.

A page's examples run in order, in a folder that holds penguins.csv. In a `console` block, each
`$ slopewise` line must succeed and print what follows it, where `...` stands for any text. A
`pycon` block is a doctest, and a `python` block is simply run.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from slopewise.cli.main import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(console|pycon|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(p.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["demo", "--save", "penguins.csv"])
    names = {}
    for kind, text in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(text, names)
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, None, None)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(test, clear_globs=False).failed
            names = test.globs
        else:
            for command, shown in re.findall(
                r"^\$ slopewise (.*)\n((?:[^$\n].*\n|\n)*)", text, re.M
            ):
                capsys.readouterr()
                assert main(shlex.split(command)) == 0, command
                printed = capsys.readouterr().out
                assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), (
                    printed
                )
