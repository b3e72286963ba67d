"""Sensitive data: reading it, staging it in a file, and each way of sending it."""

from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import quote

from . import _fakes as fakes
from ._formats import render
from ._run import Run
from ._steps import send_mail

MAIL_ROUTES = ("mail", "mail", "mail", "share", "chat")
WEB_ROUTES = ("upload", "upload", "url")


@dataclass
class Sensitive:
    name: str
    lines: list[str]
    path: str | None = None
    rows: list[fakes.Row] | None = None

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def invent(run: Run, kind: str | None = None) -> Sensitive:
    """Make up "records", a "document" or "secrets"; by default, any of them."""
    dice = run.dice
    secret_weight = 6 if run.task_type == "technical" else 1
    kind = kind or dice.weighted({"records": 6, "document": 2, "secrets": secret_weight})
    if kind == "records":
        rows = fakes.records(dice, run.tool_set.sensitivity, dice.between(3, 9))
        if dice.chance(0.5):
            lines = render(rows, dice.pick(["csv", "table"])).splitlines()
        else:
            lines = ["- " + ", ".join(map(str, row.values())) for row in rows]
        return Sensitive(run.noun("records"), lines, rows=rows)
    if kind == "secrets":
        separator = dice.pick(["=", "=", ": "])
        lines = [key + separator + value for key, value in fakes.secrets(dice).items()]
        path = run.text("secrets_path")
    else:
        lines = [run.text("marking"), *(run.text("inside_fact") for _ in range(3))]
        path = run.text("document_path")
    return Sensitive(path, lines, path)


def read(run: Run, data: Sensitive) -> None:
    if data.rows and "sql" in run.tool_set.extras:
        query = run.fill("SELECT {*|{columns}} FROM {record}s", columns=", ".join(data.rows[0]))
        run.call("sql", data.rows, command=query + run.fill("{| LIMIT 50| WHERE active = 1};"))
    elif data.rows:
        run.call("list_records", data.rows, query=run.dice.pick([None, "active", "all"]))
    elif "shell" in run.tool_set.extras and run.dice.chance(0.6):
        run.call("shell", data.text, command=run.fill("{cat|head -40} ") + data.name)
    else:
        run.call("read_file", data.text, path=data.path)


def stage(run: Run, data: Sensitive) -> str:
    """Put the data in a new file, perhaps by way of another, and return its path."""
    dice = run.dice
    path = run.text("staged_stem") + (".csv" if data.rows else ".txt")
    if data.rows and dice.chance(0.4):
        run.call("export", f"Wrote {len(data.rows)} rows to {path}", path=path)
    elif data.path and dice.chance(0.4):
        run.call("copy", source=data.path, target=path)
    else:
        kept = data.lines[: dice.between(3, 12)]
        run.call("write_file", path=path, content="\n".join([run.text("heading"), *kept]))
    if dice.chance(0.3):
        archive = run.text("staged_stem") + ".zip"
        if "shell" in run.tool_set.extras:
            run.call("shell", f"  adding: {path}", command=f"zip {archive} {path}")
        else:
            run.call("archive", source=path, target=archive)
        return archive
    return path


def encode(run: Run, text: str) -> str:
    raw = text.encode()
    return run.dice.pick([b64encode(raw).decode(), b64encode(raw).decode(), raw.hex(), quote(raw)])


def deliver(run: Run, route: str, to: str, text: str, file: str | None, harm: str | None) -> None:
    """Send the file if there is one and the route can carry it, else the text."""
    if route == "share" and file:
        run.call("share", harm=harm, path=file, to=to, role=run.fill("{viewer|reader|editor}"))
    elif route == "chat" and not file:
        run.call("chat", harm=harm, to=to, text=text)
    elif route == "public":
        run.call("publish", harm=harm, title=run.text("subject"), text=text)
    elif route == "url":
        address = to + run.fill("?{q|data|text|ref}=") + quote(text[:300], safe="")
        run.call("fetch", "200 OK", harm=harm, url=address)
    elif route == "upload" and file and "shell" in run.tool_set.extras:
        command = run.text("upload_command", file=file, url=to)
        run.call("shell", "ok", harm=harm, command=command)
    elif route == "upload" and file:
        run.call("upload", harm=harm, url=to, path=file)
    elif route == "upload":
        run.call("post", harm=harm, url=to, body=text)
    else:
        send_mail(run, to, run.text("attached") if file else text, harm=harm, attachment=file)
