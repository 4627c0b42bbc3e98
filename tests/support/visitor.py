"""Someone who uses the web page, and finds things on it by the words that they see."""

import json
import re

from tests.support.servers import eventually

_SCOPE = "(document.querySelector('dialog') ?? document)"
_NAME = "(each.ariaLabel ?? (each.querySelector(':scope > span') ?? each).textContent).trim()"


class Visitor:
    def __init__(self, tab, url):
        self.tab, self.url = tab, url
        tab.resize(1280, 800)

    def open(self, path=""):
        self.tab.go(f"{self.url}/{path}")

    def _find(self, selector, name):
        """A script that gives the element, which is by now in the middle of the window."""
        found = (
            f"[...{_SCOPE}.querySelectorAll({selector!r})]"
            f".find((each) => {_NAME} === {json.dumps(name)})"
        )
        script = f"((found) => found?.control ?? found)({found})"
        self.until(lambda: self.tab.run(f"Boolean({script})"), f"There is no {name!r}")
        self.tab.run(f"void {script}.scrollIntoView({{block: 'center', inline: 'center'}})")
        return script

    def _control(self, label):
        return self._find("label, :is(input, select)[aria-label]", label)

    def press(self, name, within=""):
        self.tab.click(self._find(f"{within} :is(button, summary)", name))

    def follow(self, name):
        self.tab.click(self._find("a", name))

    def tick(self, label):
        self.tab.click(self._control(label))

    def fill(self, label, text):
        self.tab.run(f"((field) => (field.focus(), field.select()))({self._control(label)})")
        self.tab.key("Backspace")
        self.tab.type(text)

    def pick(self, label, text):
        self.tab.run(f"""((menu) => {{
            [...menu.options].find((option) => option.text === {json.dumps(text)}).selected = true;
            menu.dispatchEvent(new Event("change", {{bubbles: true}}));
        }})({self._control(label)})""")

    def choose(self, path, label="Choose a file"):
        self.tab.give_file(self._control(label), path)

    def value(self, label):
        shown = "it.type === 'checkbox' ? it.checked : it.selectedOptions?.[0].text ?? it.value"
        return self.tab.run(f"((it) => {shown})({self._control(label)})")

    def texts(self, selector="body"):
        all_of = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.tab.run(f"{all_of}.map((each) => each.innerText)")

    def sees(self, words, within="body"):
        """Waits for text, or for a pattern, whose match it gives."""
        pattern = words if isinstance(words, re.Pattern) else re.escape(words)
        return self.until(lambda: re.search(pattern, "\n".join(self.texts(within))), words)

    def waits(self):
        self.until(lambda: not self.texts(".progress"), "It is still busy")

    def has_in_view(self, selector):
        box = f"document.querySelector({selector!r})?.getBoundingClientRect()"
        inside = f"((box) => box?.top > -1 && box.bottom < innerHeight + 1)({box})"
        self.until(lambda: self.tab.run(inside), f"{selector} is out of sight")

    def trains(self, press="Train"):
        """The id of the model that comes of it."""
        if not self.texts("dialog"):
            self.waits()
        self.press(press)
        return self.sees(re.compile(r"\S+:\d+"), "h1")[0]

    def downloads(self, button, name):
        self.press(button)
        path = self.tab.downloads / name
        self.until(lambda: self.tab.run("1") and path.exists() and path.stat().st_size, name)
        content = path.read_bytes()
        path.unlink()
        return content

    def until(self, check, wish):
        try:
            return eventually(check, pause=0.05)
        except AssertionError:
            raise AssertionError(f"{wish}: {self.texts()[0]!r} {self.tab.faults}") from None
