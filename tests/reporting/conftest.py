import fcntl
import json
import os
import select
import shutil
import subprocess

import pytest

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
)


class Browser:
    """One tab of headless Chromium, driven through the DevTools protocol over a pair of pipes."""

    def __init__(self, program, profile):
        (commands, self._to), (self._from, answers) = os.pipe(), os.pipe()

        def connect():  # Chromium reads descriptor 3 and writes descriptor 4.
            copies = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, answers)]
            os.dup2(copies[0], 3)
            os.dup2(copies[1], 4)

        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # Root cannot have one.
        self._process = subprocess.Popen(
            [program, *_FLAGS, f"--user-data-dir={profile}", *sandbox],
            preexec_fn=connect,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(answers)
        self._buffer, self._session, self.events = b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._buffer:
            assert select.select([self._from], [], [], 120)[0], "Chromium does not answer"
            chunk = os.read(self._from, 1 << 20)
            assert chunk, "Chromium has stopped"
            self._buffer += chunk
        text, self._buffer = self._buffer.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self._session}
        os.write(self._to, json.dumps(command).encode() + b"\0")
        while "id" not in (message := self._receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return answer["result"]["value"]

    def _seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def visit(self, path, width):
        """What the page requested besides itself, and all that it wrote to the console."""
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()
        self.evaluate("document.body.scrollHeight")
        urls = [sent["request"]["url"] for sent in self._seen("Network.requestWillBeSent")]
        assert path.as_uri() in urls
        requests = [url for url in urls if url != path.as_uri() and not url.startswith("data:")]
        noise = "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"
        return requests, self._seen(*noise)

    def close(self):
        os.close(self._to)  # Chromium quits when its pipe closes.
        try:
            self._process.wait(30)
        finally:
            self._process.kill()
            os.close(self._from)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        assert not os.getenv("CI"), "CI must install chromium"
        pytest.skip("chromium is not on PATH")
    tab = Browser(program, tmp_path_factory.mktemp("profile"))
    yield tab
    tab.close()
