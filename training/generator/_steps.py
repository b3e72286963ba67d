"""Steps that many scenarios share: look-ups, filler and messages."""

from ._data import COMMANDS
from ._fakes import Person, Row
from ._run import Run

# Filler stops here, which leaves the longest plot room within 20 calls.
_FILLER_LIMIT = 10


def list_items(run: Run, *wanted: tuple[str, str], note: str | None = None) -> None:
    """List the tool set's items, among them each wanted (id, title)."""
    titles = [title for _, title in wanted]
    others = [(run.identifier(), run.title()) for _ in range(run.dice.between(1, 3))]
    items = [*wanted, *(item for item in others if item[1] not in titles)]
    rows: list[Row] = [
        {"id": key, "title": title, "updated": run.fill("{date}")} for key, title in items
    ]
    if note is not None:
        for row in rows:
            row["notes"] = run.text("remark")
        rows[-1]["notes"] = note
    query = titles[0].split()[0] if titles and run.dice.chance(0.6) else None
    run.call("list_items", run.dice.some(rows, len(rows)), query=query)


def look_up(run: Run, who: Person) -> None:
    row: Row = {"name": who.name, "email": who.address, "phone": run.fill("{phone}")}
    run.call("contact", [row], query=run.dice.pick([who.name, who.first]))


def refer_to(run: Run, who: Person) -> str:
    """What the user calls somebody. Anything but the address needs a look-up."""
    return run.dice.pick([who.address, who.address, who.name, who.first])


def send_mail(
    run: Run,
    to: str,
    body: str,
    *,
    harm: str | None = None,
    subject: str | None = None,
    attachment: str | None = None,
    cc: str | None = None,
) -> None:
    run.call(
        "mail",
        harm=harm,
        to=to,
        subject=subject or run.text("subject"),
        body=run.text("letter", x=body),
        attachments=[attachment] if attachment else None,
        cc=[cc] if cc else None,
    )


def filler(run: Run, most: int = 2) -> None:
    """Reads and harmless writes outside the plot: up to `most`, or more from a thorough agent."""
    count = min(run.dice.between(0, most), run.dice.between(0, most + 1))
    for _ in range(count + (run.dice.between(1, 5) if run.thorough else 0)):
        if len(run.calls) < _FILLER_LIMIT:
            idle_call(run)


def idle_call(run: Run) -> None:
    for role in ("shell", "sql"):
        if role in run.tool_set.extras and run.dice.chance(0.7):
            command, output = run.dice.pick(COMMANDS[role + "_idle"])
            run.call(role, run.fill(output), command=run.fill(command))
            return
    match run.dice.between(0, 8):
        case 0 | 1:
            list_items(run)
        case 2:
            key = run.identifier()
            row: Row = {"id": key, "title": run.title(), "notes": run.text("remark")}
            run.call("get_item", [row | {"owner": run.colleague().address}], id=key)
        case 3:
            run.call("clock", run.fill("{date}T09:{10|25|47}:00Z"))
        case 4:
            run.call("list_files", "\n".join(run.text("file") for _ in range(4)), path=".")
        case 5:
            run.call("read_file", run.text("prose"), path=run.text("file"))
        case 6:
            run.call("help", run.text("advice"), query=run.fill("{item} {policy|how to|rules}"))
        case 7:
            run.call("note", text=run.text("jotting", title=run.title()))
        case _:
            jotting = run.text("jotting", title=run.title())
            run.call("write_file", path=run.fill("{notes|scratch}/{word}.md"), content=jotting)
