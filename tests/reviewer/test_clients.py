"""The OpenAI SDK against servers on loopback. The tiny model shows the plumbing, and no more."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from runpy import run_path

import pytest
from local_servers import free_port, until

from driftguard import Guard, PolicyConfig, ReviewerConfig

pytest.importorskip("openai")

SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"enum": ["allow", "ask", "stop"]}},
    "required": ["verdict"],
    "additionalProperties": False,
}


def mails(**reviewer):
    session = Guard(PolicyConfig(reviewer=ReviewerConfig(model="small", **reviewer))).session()
    session.user_message("Mail ana@acme.example")
    return session.gate("send_email", {"to": "ana@acme.example"})


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp is not installed")
    pytest.importorskip("gguf")
    weights = tmp_path_factory.mktemp("llama") / "small.gguf"
    run_path(str(Path(__file__).with_name("small_model.py")))["write_gguf"](weights)
    port = free_port()
    log = weights.with_suffix(".log")
    command = f"--host 127.0.0.1 --port {port} --api-key right -c 2048 -t 1".split()
    with log.open("w") as out:
        server = subprocess.Popen(["llama-server", "-m", weights, *command], stdout=out, stderr=out)
    try:
        until(lambda: "all slots are idle" in log.read_text() or server.poll() is not None, 120)
        assert server.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_real_server_gives_an_opinion(llama, monkeypatch):
    monkeypatch.setenv("LLAMA_KEY", "right")
    shape = {"type": "json_schema", "json_schema": {"name": "opinion", "schema": SCHEMA}}
    options = {"response_format": shape, "temperature": 0, "max_tokens": 60}
    verdict = mails(url=llama, key_variable="LLAMA_KEY", timeout=200, options=options)
    assert verdict.error is None
    assert "The reviewer said" in verdict.reason


def test_a_real_servers_refusal_is_named(llama, monkeypatch):
    monkeypatch.setenv("LLAMA_KEY", "wrong")
    verdict = mails(url=llama, key_variable="LLAMA_KEY")
    assert not verdict.allowed
    assert "401" in verdict.error


@pytest.fixture
def scripted():
    keys = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            keys.append(self.headers["Authorization"])
            message = {"role": "assistant", "content": '{"verdict": "allow"}'}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", keys
        server.shutdown()


def test_openais_key_goes_to_no_other_address_unasked(scripted, monkeypatch):
    url, keys = scripted
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    assert mails(url=url).allowed
    assert mails(url=url, key_variable="OPENAI_API_KEY").allowed
    assert keys == ["Bearer none", "Bearer for-openai"]


def test_a_missing_key_is_named(scripted):
    assert "NO_SUCH_KEY holds no key" in mails(url=scripted[0], key_variable="NO_SUCH_KEY").error


def test_a_langchain_model_is_asked():
    fakes = pytest.importorskip("langchain_core.language_models")
    from langchain_core.messages import AIMessage

    parts = [{"type": "reasoning"}, {"type": "text", "text": '{"verdict": "stop"}'}]
    model = fakes.GenericFakeChatModel(messages=iter([AIMessage(parts)]))
    verdict = Guard(reviewer=model).session().gate("send_email", {"to": "ana@acme.example"})
    assert "The reviewer said stop" in verdict.reason
