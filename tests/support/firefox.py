"""A headless Firefox, driven over WebDriver BiDi. Debian has no geckodriver."""

import json
import re
import subprocess
from contextlib import ExitStack, closing

import websocket

from retrobench.harness.system import process
from tests.support.labs import wait_until, write
from tests.support.tools import need

OFFLINE = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'


class Firefox(ExitStack):
    def __init__(self, profile):
        super().__init__()
        self.profile, self.sent = write(profile, {"user.js": OFFLINE}), 0

    def visit(self, address):
        log = self.profile / "log.txt"
        argv = [need("firefox-esr"), "--headless", "--remote-debugging-port=0", "--profile", self.profile]
        env = {"HOME": str(self.profile)}
        file = self.enter_context(log.open("w"))
        self.enter_context(process.started(argv, env=env, stdout=file, stderr=subprocess.STDOUT))
        wait_until(lambda: re.search(r"ws://\S+\n", log.read_text()))
        server = re.search(r"ws://\S+", log.read_text())[0]
        socket = websocket.create_connection(
            f"{server}/session", 120, suppress_origin=True, http_no_proxy=["*"]
        )
        self.socket = self.enter_context(closing(socket))
        self._ask("session.new", capabilities={})
        self.context = self._ask("browsingContext.create", type="tab")["context"]
        self._ask("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def evaluate(self, body):
        """What this body of an async function returns."""
        expression = f"(async () => {{ {body} }})().then(JSON.stringify)"
        done = self._ask(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])

    def _ask(self, method, **params):
        self.sent += 1
        self.socket.send(json.dumps({"id": self.sent, "method": method, "params": params}))
        reply = json.loads(self.socket.recv())
        assert (reply["id"], reply["type"]) == (self.sent, "success"), reply
        return reply["result"]
