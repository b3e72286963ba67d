"""A server on the first protocol and without the SDK, which lists its tools in pages."""

import json
import sys
import time
from pathlib import Path

while sys.argv[1:] and not Path(sys.argv[1]).exists():
    time.sleep(0.05)


def answer(method, params):
    if method == "initialize":
        about = {"name": "older", "version": "1"}
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        name, more = ("get_b", {}) if params.get("cursor") else ("get_a", {"nextCursor": "2"})
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}}], **more}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": "A"}] if params["name"] == "get_a" else 7}
    return None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params") or {})
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
