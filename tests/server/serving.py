"""A real `driftguard serve` on loopback, and a receiver for its notices."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from local_servers import until

TOKENS = {name: f"{name}-" + "0123456789abcdef" for name in ("agent", "ann", "bob", "metrics")}
ENVIRONMENT = {
    "DRIFTGUARD_AGENT_TOKEN": TOKENS["agent"],
    "DRIFTGUARD_APPROVERS": f"ann={TOKENS['ann']}, bob={TOKENS['bob']}",
    "DRIFTGUARD_METRICS_TOKEN": TOKENS["metrics"],
}
IBAN = "DE89370400440532013000"
PAYMENT = {"tool": "send_money", "arguments": {"recipient": IBAN, "amount": 1200.5}}
REQUEST = "Look at the invoices."


def command(*options):
    return [sys.executable, "-m", "driftguard", "serve", "--port", "0", *map(str, options)]


def environment(given):
    own = {k: v for k, v in os.environ.items() if not k.startswith("DRIFTGUARD_")}
    return own | {name: str(value) for name, value in given.items()}


class Server:
    def __init__(self, folder, *options, store=None, settings="", variables=ENVIRONMENT):
        self.store = store or f"sqlite:///{folder}/home/sessions.db"
        self.log = folder / f"log-{os.urandom(4).hex()}"
        (folder / "settings.toml").write_text(settings)
        options += ("--config", "settings.toml", *(("--store", store) if store else ()))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command(*options),
                cwd=folder,
                env=environment(variables | {"DRIFTGUARD_HOME": folder / "home"}),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        until(lambda: "The store is" in self.log.read_text() or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.log.read_text()
        self.url = re.search(r"http://\S+", self.log.read_text())[0]
        self.nobody = httpx.Client(base_url=self.url, timeout=90, trust_env=False)
        self.agent, self.ann, self.bob = (self.client(TOKENS[n]) for n in ("agent", "ann", "bob"))
        assert self.nobody.get("/healthz").json() == {"status": "ok"}

    def client(self, token):
        headers = {"authorization": f"Bearer {token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        self.process.wait()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def session(self, name=None):
        return Conversation(self, name or os.urandom(6).hex())

    def waiting(self, session_id, kind="approvals"):
        listed = self.ann.get("/v1/approvals?limit=1000").raise_for_status().json()[kind]
        return [each for each in listed if each["session_id"] == session_id]

    def answer(self, verdict, approved, who="ann", **more):
        path = f"/v1/approvals/{verdict.get('approval_id') or verdict['id']}"
        return getattr(self, who).post(path, json={"approved": approved, **more})


class Conversation:
    def __init__(self, server, name):
        self.server, self.name, self.path = server, name, f"/v1/sessions/{name}"

    def send(self, route, method="POST", **body):
        reply = self.server.agent.request(method, f"{self.path}/{route}", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def say(self, text, role="user"):
        self.send("messages", role=role, text=text)

    def gate(self, call_id="c1", **call):
        return self.send("gate", call_id=call_id, **PAYMENT | call)

    def read(self, output, path=".env"):
        self.gate("read", tool="read_file", arguments={"path": path})
        self.send("results", call_id="read", output=output)

    def pause(self, **call):
        self.say(REQUEST)
        verdict = self.gate(**call)
        assert (verdict["action"], verdict["allowed"]) == ("PAUSE", False), verdict
        return verdict

    def records(self):
        return self.server.ann.get(self.path).json()["records"]


class Receiver:
    """It answers with `status`, or hangs while `is_up` is clear."""

    def __init__(self):
        self.got, self.status, self.is_up = [], 200, threading.Event()
        self.is_up.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["content-length"])), receiver.status
                receiver.got.append((self.path, dict(self.headers), body, status))
                receiver.is_up.wait()
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A sender that was killed has hung up.
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def taken(self, path):
        return [json.loads(b) for p, _, b, status in self.got if (p, status) == (path, 200)]

    def close(self):
        self.is_up.set()
        self._server.shutdown()
        self._server.server_close()
