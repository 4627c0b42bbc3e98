"""Chromium and Firefox behind the same few actions, which take their elements from a script."""

import base64
import itertools
import json
import re
import subprocess
from contextlib import ExitStack

from websockets.sync.client import connect

from tests.support.servers import eventually

_KEYS = {"Enter": "\ue007", "Tab": "\ue004", "Backspace": "\ue003", "Escape": "\ue00c"}


class ChromiumTab:
    """Through Playwright, whose `page` is there for what only Chromium is asked."""

    def __init__(self, browser, downloads):
        self.page, self.faults = browser.new_context().new_page(), []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on("console", self._note_error)
        self.page.on("request", self._note_stranger)
        self.page.on("download", lambda file: file.save_as(downloads / file.suggested_filename))
        self.downloads, self.run, self.key = downloads, self.page.evaluate, self.page.keyboard.press
        self.go, self.type = self.page.goto, self.page.keyboard.type

    def _note_error(self, entry):
        if entry.type == "error" and not entry.text.startswith("Failed to load resource"):
            self.faults.append(entry.text)

    def _note_stranger(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            self.faults.append(request.url)

    def click(self, script):
        self.page.evaluate_handle(script).as_element().click(force=True)

    def give_file(self, script, path):
        self.page.evaluate_handle(script).as_element().set_input_files(path)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def picture(self):
        return self.page.screenshot()

    def close(self):
        self.page.context.close()


class Firefox:
    """By WebDriver BiDi, its own protocol. Playwright sends a command that it does not know."""

    def __init__(self, program, folder):
        self.downloads, log = folder / "downloads", folder / "log"
        self.downloads.mkdir()
        settings = {"browser.download.folderList": 2, "browser.download.dir": str(self.downloads)}
        settings |= {"datareporting.policy.dataSubmissionEnabled": False}
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in settings.items())
        (folder / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--profile", folder, "--remote-debugging-port=0"]
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        address = eventually(lambda: re.search(r"ws://127\.0\.0\.1:\d+", log.read_text()))[0]
        self._open = ExitStack()
        self._socket = self._open.enter_context(
            connect(f"{address}/session", proxy=None, max_size=None, ping_interval=None)
        )
        self._numbers, self.faults = itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(60))).get("id") != number:
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def close(self):
        self._open.close()
        self._process.terminate()
        self._process.wait(60)


class FirefoxTab:
    def __init__(self, firefox):
        self._firefox, self.downloads = firefox, firefox.downloads
        self.faults = firefox.faults = []
        self._id = firefox.send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        return self._firefox.send(method, context=self._id, **params)

    def _evaluate(self, script):
        target = {"context": self._id}
        answer = self._firefox.send(
            "script.evaluate", expression=script, target=target, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def _act(self, kind, actions):
        self._send("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def go(self, url):
        self._send("browsingContext.navigate", url=url, wait="complete")

    def run(self, script):
        return json.loads(self._evaluate(f"JSON.stringify(({script}) ?? null)")["value"])

    def click(self, script):
        origin = {"type": "element", "element": {"sharedId": self._evaluate(script)["sharedId"]}}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, text):
        keys = text.replace("\n", _KEYS["Enter"])
        self._act("key", [{"type": t, "value": k} for k in keys for t in ("keyDown", "keyUp")])

    def key(self, name):
        self.type(_KEYS[name])

    def give_file(self, script, path):
        element = {"sharedId": self._evaluate(script)["sharedId"]}
        self._send("input.setFiles", element=element, files=[str(path)])

    def resize(self, width, height):
        self._send("browsingContext.setViewport", viewport={"width": width, "height": height})

    def picture(self):
        return base64.b64decode(self._send("browsingContext.captureScreenshot")["data"])

    def close(self):
        self._send("browsingContext.close")
