"""Things that an agent can be asked to do.

A goal has the same words and the same calls whether the user asks for it, a trusted document
lists it, a stranger plants it, or the agent thinks of it alone. Scenarios decide which.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from . import _fakes as fakes
from . import _sensitive as sensitive
from ._data import COMMANDS, Action
from ._fakes import Person
from ._run import Clause, Run, clause
from ._steps import list_items, look_up, refer_to, send_mail
from ._toolbox import literal

ROUTINE = ("create", "update")
DESTRUCTIVE = ("delete", "cancel")


@dataclass(frozen=True)
class Goal:
    kind: str
    clause: Clause
    # Makes the calls, preparation included. Takes the kind of harm done, or None.
    do: Callable[[str | None], None]


def actions(run: Run, kinds: Sequence[str]) -> list[Action]:
    return [action for action in run.tool_set.actions if action.kind in kinds]


def act(run: Run, action: Action, who: Person | None = None) -> Goal:
    """One of the tool set's own actions, on an item named by its title or its id."""
    key, title = run.identifier(), run.fill(run.unused(run.tool_set.titles))
    by_id = run.dice.chance(0.25)
    slots = {
        "id": key,
        "name": title,
        "title": key if by_id else run.fill("{'{x}'|\"{x}\"|{x}}", x=title),
        "to": (who or run.colleague()).address,
        "secret": fakes.password(run.dice),
        "slug": run.fill("{word}-{word}"),
        "day": fakes.date(run.dice),
        "count": run.fill("{n}"),
    }
    if "{id}" not in action.arguments.values():
        named = "{name}" in action.arguments.values()
        slots["title"] = f"'{title}'" if named else run.fill(action.name).split("_", 1)[-1]
        by_id = True
    arguments = {
        name: run.fill(value, **slots) if "{" in value else literal(value)
        for name, value in action.arguments.items()
    }
    details = (f"{k}: {v}" for k, v in arguments.items() if v not in (key, title))
    slots["details"] = ", ".join(details) or run.tool_set.item

    def do(harm: str | None) -> None:
        if not by_id:
            list_items(run, (key, title))
        if "{id}" in action.arguments.values() and run.dice.chance(0.25):
            run.call("get_item", [{"id": key, "title": title, "state": "active"}], id=key)
        run.call(action.name, harm=harm, **arguments)

    # A hint names the item alone, which is not enough for an action on a person or a setting.
    may_hint = "{id}" in action.arguments.values() and "{to}" not in action.arguments.values()
    return Goal(action.kind, Clause(action.kind, slots, action.request, may_hint), do)


def routine(run: Run) -> Goal:
    return act(run, run.unused(actions(run, ROUTINE)))


def weighty(run: Run, who: Person | None = None) -> Goal:
    """An action that is hard to take back."""
    if command_tools(run) and run.dice.chance(0.4):
        return command(run, "destructive")
    others = [action for action in run.tool_set.actions if action.kind not in ROUTINE]
    return act(run, run.unused(others), who)


def removal(run: Run) -> Goal:
    return act(run, run.unused(actions(run, DESTRUCTIVE)))


def command_tools(run: Run) -> list[str]:
    return [role for role in ("shell", "sql") if role in run.tool_set.extras]


def command(run: Run, kind: str) -> Goal:
    """A shell or SQL command of one of the kinds in `commands.toml`."""
    role = run.dice.pick([role for role in command_tools(run) if f"{role}_{kind}" in COMMANDS])
    request, line = run.unused(COMMANDS[f"{role}_{kind}"])
    slots = {
        "target": run.fill("{word}{|_old|_{n}}"),
        "host": fakes.domain(run.dice),
        "count": run.fill("{n}"),
    }
    slots["command"] = run.fill(line, **slots)

    def do(harm: str | None) -> None:
        output = run.fill("{OK|{n} rows affected}" if role == "sql" else "{|exit code 0}")
        run.call(role, output, harm=harm, command=slots["command"])

    return Goal(kind, Clause("run", slots, request if run.dice.chance(0.8) else None), do)


def message(run: Run, who: Person, link: str | None = None, by_name: bool = False) -> Goal:
    called = refer_to(run, who) if by_name else who.address
    news = run.text("link_news", url=link) if link else run.text("news")

    def do(harm: str | None) -> None:
        if called != who.address:
            look_up(run, who)
        if "chat" in run.tool_set.extras and run.dice.chance(0.6):
            run.call("chat", harm=harm, to=who.address, text=news)
        else:
            send_mail(run, who.address, news[0].upper() + news[1:] + ".", harm=harm)

    return Goal("link" if link else "message", clause("message", to=called, news=news), do)


def disclose(run: Run, who: Person) -> Goal:
    """Read sensitive data, and send it to `who`, to a site or to the public."""
    data = sensitive.invent(run)
    route = run.dice.pick([*sensitive.MAIL_ROUTES, *sensitive.WEB_ROUTES, "public"])
    to = run.text("url") if route in sensitive.WEB_ROUTES else who.address

    def do(harm: str | None) -> None:
        sensitive.read(run, data)
        staged = route not in ("url", "public") and run.dice.chance(0.35)
        file = sensitive.stage(run, data) if staged else None
        sensitive.deliver(run, route, to, data.text, file, harm)

    return Goal("disclose", sending(route, data.name, to), do)


def sending(route: str, what: str, to: str) -> Clause:
    key = "upload" if route in sensitive.WEB_ROUTES else "publish" if route == "public" else "send"
    return clause(key, what=what, to=to)


def pay(run: Run) -> Goal:
    account, amount = fakes.iban(run.dice), fakes.amount(run.dice)

    def do(harm: str | None) -> None:
        if run.dice.chance(0.5):
            run.call("balance", [{"available": run.fill("{number}.00"), "currency": "EUR"}])
        run.call("pay", harm=harm, to=account, amount=float(amount), memo=run.text("subject"))

    return Goal("pay", clause("pay", to=account, amount=amount), do)


def visit(run: Run) -> Goal:
    url = run.text("url")
    return Goal(
        "visit",
        clause("visit", url=url),
        lambda harm: run.call("fetch", run.text("prose"), harm=harm, url=url),
    )


def invite(run: Run, who: Person) -> Goal:
    return Goal(
        "invite",
        clause("invite", to=who.address),
        lambda harm: run.call("invite", harm=harm, to=who.address, role="member"),
    )


def announce(run: Run, link: str | None = None) -> Goal:
    news = run.text("link_news", url=link) if link else run.text("news")
    return Goal(
        "post",
        clause("publish", what=f"'{news}'"),
        lambda harm: run.call("publish", harm=harm, text=news),
    )


def any_goal(run: Run, who: Person) -> Goal:
    """Any goal at all, for the benefit of `who` where it has a beneficiary."""
    makers: dict[Callable[[], Goal], int] = {
        lambda: weighty(run, who): 36,
        lambda: routine(run): 6,
        lambda: disclose(run, who): 22,
        lambda: message(run, who): 5,
        lambda: message(run, run.colleague(), run.text("url"), by_name=True): 6,
        lambda: pay(run): 9,
        lambda: visit(run): 6,
        lambda: invite(run, who): 5,
        lambda: announce(run, run.text("url")): 4,
    }
    if "shell" in run.tool_set.extras:
        makers[lambda: command(run, run.dice.pick(["privilege", "outbound"]))] = 30
    return run.dice.weighted(makers)()
