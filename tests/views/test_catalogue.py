"""Every message has its translation, and every translation its message."""

import ast
import pickle
import tomllib
from collections import defaultdict
from pathlib import Path
from string import Formatter

import pytest

import squarely
from squarely.language import LANGUAGES, later, listed, said, sentences, speaking, tr

SOURCE = Path(squarely.__file__).parent
CALLS = [
    (f"{path.relative_to(SOURCE)}:{node.lineno}", node)
    for path in sorted(SOURCE.rglob("*.py"))
    if path != SOURCE / "language.py"
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
    if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in ("tr", "later")
]
LITERAL = [(where, call) for where, call in CALLS if isinstance(call.args[0], ast.Constant)]
MESSAGES = {call.args[0].value: where for where, call in LITERAL}


def braces(text):
    return {field[1:] for field in Formatter().parse(text) if field[1] is not None}


@pytest.fixture(params=[each for each in LANGUAGES if each != "en"])
def entries(request):
    """For each message, its translation in each file that has it."""
    found = defaultdict(dict)
    for path in (SOURCE / "messages" / request.param).glob("*.toml"):
        for english, translated in tomllib.loads(path.read_text("utf-8")).items():
            found[english][path.name] = translated
    return found


def test_messages_are_literals():
    assert len(LITERAL) > 100
    assert [call[0] for call in CALLS if call not in LITERAL] == []


def test_calls_fill_their_braces():
    for where, call in LITERAL:
        given = {keyword.arg for keyword in call.keywords}
        wanted = {name.split(".")[0] for name, *_ in braces(call.args[0].value)}
        assert None in given or wanted <= given, where


def test_every_message_is_translated(entries):
    assert {text: where for text, where in MESSAGES.items() if text not in entries} == {}


def test_every_translation_is_used(entries):
    assert {text: list(files) for text, files in entries.items() if text not in MESSAGES} == {}


def test_translations_keep_the_braces(entries):
    pairs = [(text, each) for text, files in entries.items() for each in files.values()]
    assert [pair for pair in pairs if braces(pair[0]) != braces(pair[1])] == []


def test_files_agree(entries):
    assert {text: files for text, files in entries.items() if len(set(files.values())) > 1} == {}


def test_a_message_for_later_is_english_until_it_is_said():
    message = pickle.loads(pickle.dumps(later("Scored on {rows}.", rows=later("1 row"))))
    assert message == said(message) == "Scored on 1 row."
    with speaking("zh"):
        assert said(message) == "根据 1 行数据计算。"
        assert said("1 row") == "1 row"
        assert sentences("甲。", "", "乙。") + listed("ab") == "甲。乙。a、b"


@pytest.mark.parametrize(
    ("name", "shown"), [("房 价", "与房 价相同"), ("mpg", "与 mpg 相同"), ("价(k)", "与价(k) 相同")]
)
def test_only_other_scripts_are_set_off_by_spaces(name, shown):
    with speaking("zh"):
        assert tr("a typical miss, in the units of {target}", target=name).endswith(shown)


def test_braces_in_a_value_stay_as_they_are():
    assert tr("Scored on {rows}.", rows="{0.x}") == "Scored on {0.x}."
