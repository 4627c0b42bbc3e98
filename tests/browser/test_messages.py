"""The page leaves out the API's advice to programs, in whatever message it comes."""

import ast
import json
import re

from app.services.requests import PREDICT_FILE, SCORE_FILE, TRAIN_FILE
from tests.support.servers import ROOT

OPTIONS = {*TRAIN_FILE.fields, *PREDICT_FILE.fields, *SCORE_FILE.fields}
NAMES_AN_OPTION = re.compile(
    "|".join(
        [
            *(rf"\b{name}\b" for name in OPTIONS if "_" in name),
            *(rf"\b[Ss]et {name} to|\b{name}: [a-z_]+[.,]|option {name}" for name in OPTIONS),
            r"in (categorical|exclude|features|against)\b|\b(GET|PUT) ",
        ]
    )
)
# The page never sends options that contradict each other, or that it has no control for.
NOT_REACHED = ("core/options.py", "core/solvers/gradient_descent.py")


def sentences_in(node):
    """With a quoted word for each blank."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_description = isinstance(node, ast.Call) and ast.unparse(node.func) == "option"
    if isinstance(node, ast.JoinedStr):
        yield "".join(p.value if isinstance(p, ast.Constant) else "'it'" for p in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not (is_docstring or is_description):
        for child in ast.iter_child_nodes(node):
            yield from sentences_in(child)


def as_the_page_shows(user, messages):
    user.open()
    script = "import('/static/shared/messages.js').then(({plain}) => %s.map(plain))"
    return user.tab.run(script % json.dumps(messages))


def test_no_message_in_the_source_names_an_option_on_the_page(chromium_user):
    app = ROOT / "app"
    files = (f for f in app.rglob("*.py") if not str(f.relative_to(app)).startswith(NOT_REACHED))
    texts = {text for file in files for text in sentences_in(ast.parse(file.read_text()))}
    messages = [t for t in texts if t.count(" ") > 2 and NAMES_AN_OPTION.search(t)]
    assert len(messages) > 50
    assert list(filter(NAMES_AN_OPTION.search, as_the_page_shows(chromium_user, messages))) == []


def test_a_users_own_words_are_never_taken_for_advice(chromium_user):
    finding = "Column 'na_values' on line 3 is 'O'Neil. Set loss: x', which is not a number."
    message = f"{finding} Correct it, list it in na_values, or set stray to skip."
    assert as_the_page_shows(chromium_user, [message]) == [f"{finding} Correct it."]
