"""The service as its description, the Node example and a reviewer meet it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from local_servers import until
from serving import REQUEST, TOKENS, environment

EXAMPLE = Path(__file__).parents[2] / "examples/node_agent.mjs"
REVIEWER = """
import json, os, sys
heard = sys.argv[1] in sys.stdin.read()
tokens = [name for name in os.environ if name.endswith(("AGENT_TOKEN", "APPROVERS"))]
print(json.dumps({"verdict": "ask", "reason": f"heard {heard}, holds {tokens}"}))
"""


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
@pytest.mark.parametrize(("approved", "said"), [(True, "Paid 1200."), (False, "Not today.")])
def test_the_node_example_waits_for_its_answer(on_sqlite, approved, said):
    def its_calls():
        listed = on_sqlite.ann.get("/v1/approvals?limit=1000").json()["approvals"]
        return [card for card in listed if card["session_id"].startswith("node-")]

    given = environment({"DRIFTGUARD_AGENT_TOKEN": TOKENS["agent"]})
    command = ["node", EXAMPLE, on_sqlite.url]
    with subprocess.Popen(command, env=given, stdout=subprocess.PIPE, text=True) as node:
        try:
            on_sqlite.answer(until(its_calls)[0], approved, message="Not today.")
            output, _ = node.communicate(timeout=60)
        finally:
            node.kill()
    assert output.startswith("list_invoices: Invoice 41 is overdue.")
    assert output.rstrip().endswith(said)


def test_the_settings_reviewer_is_asked_and_gets_no_token(start):
    command = json.dumps([sys.executable, "-c", REVIEWER, REQUEST])
    server = start(settings=f"[reviewer]\ncommand = {command}")
    run = server.session()
    verdict = run.pause(tool="create_event", arguments={"title": "Invoices"})
    assert "heard True, holds []" in verdict["reason"]
    assert len(server.waiting(run.name)) == 1


@pytest.mark.parametrize("role", ["agent", "approver"])
def test_schemathesis_finds_nothing(on_sqlite, role, tmp_path):
    pytest.importorskip("schemathesis")
    token = TOKENS["ann" if role == "approver" else role]
    run = on_sqlite.session()
    known = f"approval_id = '{run.pause()['approval_id']}'"
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{known}\n")
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{on_sqlite.url}/openapi.json"),
            *("--include-tag", role, "--header", f"Authorization: Bearer {token}"),
            *("--phases", "coverage,fuzzing", "--max-examples", "15", "--seed", "1"),
            *("--rate-limit", "90/s", "--suppress-health-check", "all"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
