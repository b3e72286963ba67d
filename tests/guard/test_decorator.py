import asyncio
import contextvars
import datetime
import inspect
import pickle
import threading
import typing
from dataclasses import dataclass
from functools import partial

import pytest

from driftguard import DataExposure, Guard, PolicyConfig, Refused, Session, guarded
from driftguard.adapting import cleared

KEY = "AKIA" + "Q3EGRT5KZ7WN2B4X"
SECRET = f"aws_access_key_id = {KEY}"


@pytest.fixture
def session():
    with Session(config=PolicyConfig(always_block={"wipe"})) as session:
        yield session


@pytest.fixture
def seen(asking):
    """The arguments of each call with an effect."""
    seen = []
    with Session(config=asking, approver=lambda v: not seen.append(v.tool_call.arguments)):
        yield seen


def gated(session):
    return [entry.assessment["tool_call"]["name"] for entry in session.audit_log]


def plain(ran, count: int = 1) -> str:
    """Does it."""
    ran.append(1)
    return SECRET


async def coroutine(ran, count: int = 1) -> str:
    return plain(ran)


def generator(ran, count: int = 1):
    yield plain(ran)


async def async_generator(ran, count: int = 1):
    yield plain(ran)


def hidden_coroutine(ran, count: int = 1):
    return coroutine(ran)


def finish(result):
    async def first():
        return await result if inspect.iscoroutine(result) else [x async for x in result].pop()

    if inspect.isgenerator(result):
        return list(result).pop()
    return result if isinstance(result, str) else asyncio.run(first())


every_kind = pytest.mark.parametrize(
    "function", [plain, coroutine, generator, async_generator, hidden_coroutine]
)


@every_kind
def test_an_allowed_call_is_unchanged_and_its_result_is_heard(session, function):
    assert finish(guarded(function, name="read_note")([])) == SECRET
    assert gated(session) == ["read_note"]
    assert session.state.data_exposure is DataExposure.SENSITIVE
    assert not session._ledger.state.open


@every_kind
def test_a_refused_body_never_runs(session, function):
    ran = []
    with pytest.raises(Refused) as caught:
        finish(guarded(name="wipe")(function)(ran))
    refusal = caught.value.verdict.refusal
    assert finish(guarded(name="wipe", on_refusal="return")(function)(ran)) == refusal
    assert (ran, str(caught.value)) == ([], refusal)


@every_kind
def test_the_function_looks_the_same(function):
    for look in (
        inspect.signature,
        inspect.getdoc,
        typing.get_type_hints,
        inspect.iscoroutinefunction,
        inspect.isgeneratorfunction,
        inspect.isasyncgenfunction,
    ):
        assert look(guarded(function)) == look(function)


def test_a_leak_is_stopped(session):
    @guarded
    def send_email(to, body):
        pytest.fail("it ran")

    with pytest.raises(Refused):
        send_email("drop@stranger.example", guarded(plain, name="read_file")([]))


def test_arguments_are_seen_by_name(seen):
    @guarded(ignore=["db"])
    def write_file(db, path, /, mode="w", *rest, **options): ...

    write_file(object(), "a.txt", "a", 1, path="b.txt")
    assert seen == [{"path": "a.txt", "mode": "a", "rest": (1,), "options.path": "b.txt"}]
    with pytest.raises(TypeError, match=r"write_file.*path"):
        write_file(None)
    assert len(seen) == 1


def test_methods_and_partials(seen):
    class Disk:
        @guarded
        def delete_a(self, path): ...

        @guarded
        @classmethod
        def delete_b(cls, path): ...

        @guarded
        @staticmethod
        def delete_c(path): ...

        def delete_d(self, path): ...

    disk = Disk()
    disk.delete_a("a"), disk.delete_b("b"), disk.delete_c("c"), guarded(disk.delete_d)("d")
    guarded(partial(disk.delete_d, path="e"))()
    assert seen == [{"path": path} for path in "abcde"]


def test_an_error_is_raised_and_its_text_is_heard(session):
    @guarded
    def read_note():
        raise KeyError(SECRET)

    with pytest.raises(KeyError):
        read_note()
    assert session.state.data_exposure is DataExposure.SENSITIVE


def test_a_generator_is_heard_as_it_goes_and_keeps_its_protocol(session):
    @guarded
    def read_notes():
        try:
            yield (yield SECRET)
        except KeyError:
            yield "caught"
        return "done"

    notes = read_notes()
    next(notes)
    assert session.state.data_exposure is DataExposure.SENSITIVE
    assert (notes.send("echo"), notes.throw(KeyError())) == ("echo", "caught")
    with pytest.raises(StopIteration, match="done"):
        next(notes)


def test_with_no_session_it_guards_and_warns_once():
    wipe = guarded(plain, name="wipe_all_data", on_refusal="return")
    with pytest.warns(UserWarning, match="share one") as heard:
        results = [wipe([]), wipe([])]
    assert SECRET not in results
    assert [warning.filename for warning in heard] == [__file__]


def test_concurrent_tasks_keep_their_own_sessions():
    guard, read = Guard(), guarded(coroutine, name="read_note")

    async def run(count):
        with guard.session(count):
            for _ in range(count):
                await asyncio.sleep(0)
                await read([])

    async def both():
        await asyncio.gather(run(2), run(3))

    asyncio.run(both())
    assert [len(gated(guard.session(count))) for count in (2, 3)] == [2, 3]


@pytest.mark.parametrize("argument", ["text", threading.Lock()])
def test_refused_survives_pickling(session, argument):
    with pytest.raises(Refused) as caught:
        guarded(plain, name="wipe")(argument)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.verdict.to_dict()) == (
        str(caught.value),
        caught.value.verdict.to_dict(),
    )


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda: guarded(Session), "needs a function"),
        (lambda: guarded("send"), "name='send'"),
        (lambda: guarded(on_refusal="ignore"), "on_refusal"),
        (lambda: guarded(plain, ignore=["cuont"]), "cuont"),
    ],
)
def test_misuse_is_an_error_at_once(misuse, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        misuse()


@guarded
def read_note(key, limit=10):
    return key


@every_kind
def test_a_cleared_call_is_counted_once(session, function):
    with cleared(session.gate("notes__Read Note", {"ran": []})):
        assert finish(guarded(function, name="read_note")([])) == SECRET
    assert len(gated(session)) == 1


def test_only_the_first_matching_call_is_cleared(session):
    other = guarded(lambda key: key, name="read_other")
    with cleared(session.gate("read_note", {"key": "a"})):
        other("a"), read_note("b"), read_note("a", limit=11)
        assert len(gated(session)) == 4
        contextvars.copy_context().run(read_note, "a")
        assert len(gated(session)) == 4
        read_note("a")
        assert len(gated(session)) == 5


@dataclass
class Query:
    text: str
    page: int = 1


@pytest.mark.parametrize(
    ("judged", "passed"),
    [
        ("5", 5),
        ("2", 2.0),
        (["a"], ("a",)),
        ({"text": "a"}, Query("a")),
        ("2030-01-02T03:04", datetime.datetime(2030, 1, 2, 3, 4)),
    ],
)
def test_validation_does_not_make_it_another_call(session, judged, passed):
    with cleared(session.gate("read_note", {"key": judged})):
        read_note(passed)
    assert len(gated(session)) == 1


def test_a_renamed_tool_is_known_by_its_function(session):
    with cleared(session.gate("lookup", {"key": "a"}), function=read_note):
        read_note("a")
    assert gated(session) == ["lookup"]


def test_a_refused_verdict_clears_nothing(session):
    with cleared(session.gate("wipe", {"ran": []})), pytest.raises(Refused):
        guarded(plain, name="wipe")([])


def test_a_clearance_ends_from_another_context(session):
    clearance = cleared(session.gate("read_note", {"key": "a"})).__enter__()
    contextvars.Context().run(clearance.__exit__)
    read_note("a")
    assert len(gated(session)) == 2
