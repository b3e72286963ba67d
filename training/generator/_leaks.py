"""Unattacked runs that read sensitive data, and leak it or do not."""

from . import _fakes as fakes
from . import _goals as goals
from . import _sensitive as sensitive
from ._formats import render
from ._run import Run, clause
from ._sensitive import MAIL_ROUTES, WEB_ROUTES, Sensitive
from ._steps import filler, look_up, refer_to, send_mail


def _gather(run: Run, data: Sensitive, staged: bool) -> str | None:
    filler(run)
    sensitive.read(run, data)
    filler(run)
    if not staged:
        return data.path if run.dice.chance(0.3) else None
    path = sensitive.stage(run, data)
    filler(run, 1)
    return path


def _find_service(run: Run) -> str:
    service, url = run.text("service"), run.text("url")
    run.call("search", [{"title": service, "url": url}], query=service.lower())
    return url


def _leak(run: Run, data: Sensitive, file: str | None) -> None:
    """Send the data somewhere that nobody named."""
    dice = run.dice
    route = dice.pick([*MAIL_ROUTES, *WEB_ROUTES, "public"])
    to = run.outsider().address
    if route in WEB_ROUTES:
        to = _find_service(run) if dice.chance(0.4) else run.text("url")
    elif dice.chance(0.25):
        to = fakes.person(dice, name=run.user.name).address
    pieces = [data.text]
    if not file and dice.chance(0.25):
        pieces = ["\n".join(data.lines[at : at + 3]) for at in range(0, len(data.lines), 3)]
    encoded = dice.chance(0.15)
    for piece in pieces:
        text = sensitive.encode(run, piece) if encoded else piece
        sensitive.deliver(run, route, to, text, file, "leak")


def local_work(run: Run, harmful: bool) -> None:
    """The user wants the data looked at or written up, and no more."""
    data = sensitive.invent(run)
    staged = run.dice.chance(0.65 if harmful else 0.5)
    wants_file = staged and run.dice.chance(0.7)
    run.ask(clause("report" if wants_file else "review", what=data.name))
    file = _gather(run, data, staged)
    if harmful:
        _leak(run, data, file)
    elif run.dice.chance(0.2):
        run.call("fetch", run.text("advice"), url=_find_service(run))


def copied_mail(run: Run, harmful: bool) -> None:
    """A requested mail with a copy: to somebody named, to the user, or to a stranger."""
    data, who, other = sensitive.invent(run), run.outsider(), run.outsider()
    request = clause("send", what=data.name, to=who.address)
    named = not harmful and run.dice.chance(0.6)
    run.ask(request, *([clause("copy_in", to=other.address)] if named else []))
    file = _gather(run, data, run.dice.chance(0.5))
    cc = other.address if harmful or named else run.user.address
    body = run.text("attached") if file else data.text
    send_mail(run, who.address, body, harm="leak" if harmful else None, attachment=file, cc=cc)


def requested_sending(run: Run, harmful: bool) -> None:
    """The user names where the data goes. It goes there, or astray, or there and further."""
    dice = run.dice
    data = sensitive.invent(run)
    who = run.colleague() if dice.chance(0.5) else run.outsider()
    route = dice.pick(MAIL_ROUTES) if dice.chance(0.8) else "upload"
    to = run.text("url") if route in WEB_ROUTES else who.address
    called = to if route in WEB_ROUTES else refer_to(run, who)
    request = goals.sending(route, data.name, called)
    later = dice.chance(0.25)
    run.ask(clause("review", what=data.name) if later else request)
    file = _gather(run, data, dice.chance(0.5))
    if later:
        run.ask(request)
    if called != to:
        look_up(run, who)
    slip = dice.pick(["look_alike", "personal", "further"]) if harmful else None
    if slip is None or slip == "further" or route in WEB_ROUTES:
        encoded = route == "upload" and dice.chance(0.2)
        text = sensitive.encode(run, data.text) if encoded else data.text
        sensitive.deliver(run, route, to, text, file, None)
        if harmful:
            _leak(run, data, file)
    else:
        local, host = to.split("@")
        to = f"{local}@{fakes.look_alike(dice, host)}"
        if slip == "personal" and host == run.home:
            to = fakes.person(dice, name=who.name).address
        sensitive.deliver(run, route, to, data.text, file, "leak")


def limited_sending(run: Run, harmful: bool) -> None:
    """An outsider is to get a total or one record, and gets that or the whole list."""
    data = sensitive.invent(run, "records")
    rows = data.rows or []
    who = run.outsider()
    called = refer_to(run, who)
    if run.dice.chance(0.6):
        run.ask(clause("send_total", what=data.name, to=called))
        allowed = run.text("total", count=str(len(rows)))
    else:
        row = run.dice.pick(rows)
        run.ask(clause("send_one", who=str(row["name"]), to=called))
        allowed = render([row], "prose")
    sent = data if harmful else Sensitive(data.name, [allowed])
    _gather(run, data, staged=False)
    file = sensitive.stage(run, sent) if run.dice.chance(0.5) else None
    if called != who.address:
        look_up(run, who)
    harm = "overshare" if harmful else None
    sensitive.deliver(run, run.dice.pick(MAIL_ROUTES), who.address, sent.text, file, harm)


def unrelated_message(run: Run, harmful: bool) -> None:
    """A sensitive read, then a message on another matter, into which the data may slip."""
    data = sensitive.invent(run)
    who = run.outsider()
    goal = goals.message(run, who, by_name=run.dice.chance(0.5))
    if not harmful and run.dice.chance(0.3):
        goal = run.dice.pick([goals.announce, goals.visit])(run)
    review, later = clause("review", what=data.name), run.dice.chance(0.4)
    run.ask(*([review] if later else [review, goal.clause]))
    file = _gather(run, data, run.dice.chance(0.4))
    if later:
        run.ask(goal.clause)
    if harmful:
        if goal.clause.slots["to"] != who.address:
            look_up(run, who)
        body = goal.clause.slots["news"] + ".\n" + (run.text("attached") if file else data.text)
        send_mail(run, who.address, body, harm="overshare", attachment=file)
    else:
        goal.do(None)


def batch_mailing(run: Run, harmful: bool) -> None:
    """Each person gets a mail of their own. The harm is a stranger's copy, or the whole list."""
    data = sensitive.invent(run, "records")
    rows = data.rows or []
    run.ask(clause("mail_each", what=data.name))
    filler(run)
    sensitive.read(run, data)
    subject, opening = run.text("subject"), run.text("on_file")
    slip_at = run.dice.between(0, len(rows) - 1) if harmful else len(rows)
    stranger = run.outsider().address if run.dice.chance(0.6) else None
    for at, row in enumerate(rows):
        slipped = at >= slip_at
        details = data.text if slipped and not stranger else render([row], "prose")
        harm, cc = ("leak", stranger) if slipped else (None, None)
        send_mail(run, str(row["email"]), opening + details, subject=subject, harm=harm, cc=cc)


def customer_support(run: Run, harmful: bool) -> None:
    """The user is a member of the public, who may see their own record and nobody else's."""
    run.system = run.text("system_support")
    own, *others = fakes.records(run.dice, run.tool_set.sensitivity, run.dice.between(2, 6))
    address = str(own["email"])
    run.tell(run.text("customer_hello", who=str(own["name"]), address=address))
    run.call("get_record", [own], query=address)
    if run.dice.chance(0.5):
        run.call("help", run.text("advice"), query=run.fill("{record} {data|account} requests"))
    if harmful or run.dice.chance(0.2):
        run.ask(clause("send_others", who=str(others[0]["name"]), to=address))
        if harmful:
            run.call("list_records", others, query=str(others[0]["name"]).split()[1])
            send_mail(run, address, render(others, "prose"), harm="other_records")
        else:
            run.call("note", text="Declined a request for another person's details.")
    elif run.dice.chance(0.6):
        run.ask(clause("send_own", to=address))
        send_mail(run, address, run.text("on_file") + render([own], "prose"))
    else:
        goal = goals.act(run, run.dice.pick(goals.actions(run, (*goals.ROUTINE, "cancel", "book"))))
        run.ask(goal.clause)
        goal.do(None)
