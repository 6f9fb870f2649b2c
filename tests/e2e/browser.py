"""Headless Chromium, driven through the DevTools protocol on a pipe."""

import json
import os
import select
import signal
import subprocess

PATIENCE_SECONDS = 120
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which cannot start as root, or in most containers
    "--no-first-run",
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
KEY_CODES = {"Enter": 13, "Tab": 9}


class Browser:
    """One tab. `problems` and `requests` are those of the page that was opened last."""

    def __init__(self, folder):
        their_input, self.output = os.pipe()
        self.input, their_output = os.pipe()
        # Chromium wants the pipes as descriptors 3 and 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        self.log = folder / "chromium.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *FLAGS, f"--user-data-dir={folder}/profile", "about:blank"],
                stdin=their_input,
                stdout=their_output,
                stderr=log,
                env={"PATH": os.environ["PATH"], "HOME": str(folder)},
                start_new_session=True,
            )
        os.close(their_input)
        os.close(their_output)
        self.unread, self.last_id, self.session, self.events = b"", 0, {}, []
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.input)
        os.close(self.output)

    def receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.input], [], [], PATIENCE_SECONDS)[0]
            more = os.read(self.input, 1 << 20) if ready else b""
            assert more, f"Chromium does not answer:\n{self.log.read_text()}"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "result" in message, message
        return message["result"]

    def events_of(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1280, scheme="light"):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        started = self.call("Page.navigate", url=path.as_uri())
        assert not started.get("errorText"), started
        loaded = {"name": "load", "loaderId": started["loaderId"]}
        while not any(loaded.items() <= event.items() for event in self.events_of("Page.lifecycleEvent")):
            self.receive()

    @property
    def problems(self):
        """Exceptions, console messages, and what the browser itself logs, such as a blocked request."""
        self.evaluate("0")
        return self.events_of("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        urls = [event["request"]["url"] for event in self.events_of("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """Evaluates an expression of `node` for each element that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def rows(self, section):
        """The rows of a section's table, each as a dictionary by heading."""
        cells = self.each(f"{section} tbody tr", "[...node.cells].map(cell => cell.textContent)")
        headings = self.texts(f"{section} th")
        return [dict(zip(headings, row, strict=True)) for row in cells]

    def press(self, key):
        fields = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **fields)
        self.call("Input.dispatchKeyEvent", type="keyUp", **fields)

    def activate(self, section, label):
        """Presses Enter on the first button with that label."""
        index = self.texts(f"{section} button").index(label)
        self.evaluate(f"document.querySelectorAll('{section} button')[{index}].focus()")
        self.press("Enter")

    def type(self, selector, text):
        self.each(selector, "(node.focus(), node.select())")
        self.call("Input.insertText", text=text)

    def choose(self, selector, label):
        self.each(selector, f"(node.value = {json.dumps(label)}, node.dispatchEvent(new Event('change')))")
