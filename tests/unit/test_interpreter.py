"""Whatever the interpreter claims about a value must hold when Python runs the same code."""

import itertools
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagyard.facts.source.sketcher import read_source
from dagyard.facts.source.sources import Sources

FORMS = [
    "({0} + {1})",
    "f'{{wrap({0})}}_{{wrap({1})}}'".replace("'", '"""'),
    "'{{}}-{{x}}'.format({0}, x={1})",
    "('%s.%s' % ({0}, {1}))",
    "'_'.join([{0}, {1}])",
    "({0} if secret else {1})",
    "({0} or {1})",
    "{0}.lower()",
    "{0}.replace('_', '-')",
    "{0}.replace('a_', '')",
    "{0}.strip()",
    "{0}[:2]",
    "wrap({0})",
    "dict(k={0}).get(secret, {1})",
    "[{0}, {1}][-1]",
    "[each + {0} for each in ({1},)][0]",
    "(lambda a, b={1}: a + b)({0})",
]
expressions = st.recursive(
    st.sampled_from(["'a'", "'B_'", "' a_'", "''", "secret"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
).filter(lambda text: text.count('"""') <= 2)


class OneFile:
    def __init__(self, source):
        self.source = source

    def read(self, key):
        return self.source.encode()

    def is_file(self, key):
        return key == "dags/x.py"

    def is_folder(self, key):
        return False


def indented(text):
    return textwrap.indent(text, "    ")


BLOCKS = [
    "{0}\n{1}",
    "if secret == 'k':\n{a}\nelse:\n{b}",
    "if name == 'a':\n{a}\n{1}",
    "if flag:\n{a}\n{1}",
    "for each in ('a', 'b'):\n{a}\n    if secret == each:\n        break\n{b}",
    "for each in secret:\n{a}\n    if flag:\n        continue\n{b}",
    "for each in secret:\n{a}\n    break\nelse:\n{b}",
    "while next(turns):\n{a}\n{1}",
    "try:\n{a}\n    int(secret)\n{b}\nexcept ValueError:\n    call(conn_id=name)",
    "try:\n{a}\nfinally:\n{b}",
]
programs = st.recursive(
    st.sampled_from(
        [
            "name = 'a'",
            "name = 'b'",
            "name += 'c'",
            "flag = not flag",
            "call(conn_id=name)",
            "if secret == 'b':\n    return",
        ]
    ),
    lambda inner: st.builds(
        lambda form, a, b: form.format(a, b, a=indented(a), b=indented(b)), st.sampled_from(BLOCKS), inner, inner
    ),
    max_leaves=7,
)


def assert_every_real_id_is_reported(body, secret):
    source = f"def wrap(value):\n    return value\ndef load(secret):\n{indented(body)}\n"
    real = []
    namespace = {
        "call": lambda conn_id: real.append(conn_id),
        "turns": itertools.chain([1, 1, 1, 1, 0] * 3, itertools.repeat(0)),
    }
    exec(source, namespace)
    namespace["load"](secret)
    found = read_source("dags/x.py", "shared", Sources(OneFile(source)), 3).facts.connections
    for name in filter(None, real):
        assert any(each.text == name if each.exact else name.startswith(each.text) for each in found), source


@settings(max_examples=300)
@given(expressions, st.sampled_from(["", "k", "_b", "Z "]))
def test_expressions(expression, secret):
    assert_every_real_id_is_reported(f"call(conn_id={expression})", secret)


@settings(max_examples=1000)
@given(programs, st.sampled_from(["", "k", "a", "b", "1", "abcde"]))
def test_control_flow(program, secret):
    assert_every_real_id_is_reported(f"name, flag = 'z', False\n{program}\ncall(conn_id=name)", secret)


@pytest.mark.parametrize("change", ["client.name = 'b'", "Client.name = 'b'", "switch()"])
def test_a_call_is_followed_again_once_what_it_reads_has_changed(monkeypatch, change):
    monkeypatch.setattr("dagyard.facts.source.tracer._STEPS_BEFORE_REUSE", 0)
    body = f"""
suffix = ''
class Client:
    name = 'a'
    def send(self):
        call(conn_id=self.name + suffix)
def switch():
    nonlocal suffix
    suffix = 'c'
client = Client()
client.send()
{change}
client.send()"""
    assert_every_real_id_is_reported(body, "")
