"""Remembers a typed yes for the call that was stopped.

A yes counts only if it can be about nothing else: the agent's last words spell the call out, or the
agent has neither spoken nor acted since the guard's own message.
"""

from __future__ import annotations

from collections.abc import Sequence

from driftguard._api.session import Session
from driftguard._digest import digest
from driftguard._engine import transcribing
from driftguard._engine.judging import Judged
from driftguard.facts import Intent
from driftguard_hook._notes import Note

_MAX_KEPT = 50
_MAX_WORDS_READ = 2_000
_AROUND_A_WORD = "`\"'*()[],;:.?!"


class Questions:
    """One session's stopped calls that wait for a typed yes, and those that have had one."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._open = Note("questions", session.session_id)
        self._approved = Note("approvals", session.session_id)

    def put(self, identity: str, names: Sequence[str], judged: Judged) -> None:
        """Note a stopped call. `names` is what the user must be shown of it."""
        question = {
            "call": digest(identity),
            "names": [_hashed(words) for words in map(_words, names)],
            "opening": [_hashed(words[:2]) for words in map(_words, names)],
            "grounds": self._grounds(judged),
            "step": judged.event.call.record.step,
            "once": bool(judged.case.own_rules),
        }
        others = [q for q in self._open.read() or () if q["call"] != question["call"]]
        self._open.write([*others, question][-_MAX_KEPT:])

    def withdraw(self, identity: str) -> None:
        """Forget a call that has run, so that no later yes is about it."""
        if questions := self._open.read():
            self._open.write([q for q in questions if q["call"] != digest(identity)])

    def hear_agent(self, text: str) -> None:
        """Note which of the stopped calls the agent's words put to the user."""
        if text.strip() and (questions := self._open.read()):
            from driftguard._extract.language.proposals import visible_text

            words = _words(visible_text(text))[-_MAX_WORDS_READ:]
            # With two questions, the yes may be to the other.
            is_clear = sum(word.rstrip("*`").endswith("?") for word in text.split()) < 2
            self._open.write(
                [q | {"shown": is_clear and _spells(words, q["names"])} for q in questions]
            )

    def hear_user(self, text: str) -> None:
        """Close the open questions, keep those that got a yes, and end what the user takes back."""
        session, questions, approvals = self._session, self._open.read(), self._approved.read()
        if not (questions or approvals):
            return
        self._open.remove()
        reply = transcribing.read_as_request(text, session._current_settings(), [])
        # Once the user speaks of the command again, those words decide.
        words = _words(text)[:_MAX_WORDS_READ]
        kept = [each for each in approvals or () if not _spells(words, each["opening"])]
        if Intent.WITHDRAWS in reply.intents or (reply.answer is False and not questions):
            kept = []
        if reply.answer is True and not (reply.amends or session.config.public_users):
            latest = session._ledger.current().calls
            kept += (q for q in questions or () if q.get("shown", q["step"] == latest))
        if kept != (approvals or []):
            self._approved.write(kept[-_MAX_KEPT:])

    def use_approval(self, identity: str, judged: Judged) -> bool:
        """Whether the user said yes to this call, and nothing new speaks against it."""
        if judged.case.refused and self._an_approver_refused():
            return False
        approvals, grounds = self._approved.read() or [], set(self._grounds(judged))
        for each in approvals:
            if each["call"] == digest(identity) and grounds.issubset(each["grounds"]):
                if each["once"]:  # The settings' rules ask each time.
                    self._approved.write([other for other in approvals if other is not each])
                return True
        return False

    def _an_approver_refused(self) -> bool:
        """Whether a named person refused a call. The refusals of --pause-as-block have no name."""
        records = self._session._ledger.state.log.values()
        return any(record.approved is False and record.by for record in records)

    def _grounds(self, judged: Judged) -> list[int]:
        """What the call would do, and the bans in force."""
        bans = self._session._ledger.state.authority.bans
        named = (digest(f"{sorted(ban.effects)} {sorted(ban.objects)}") for ban in bans)
        return [*(judged.event.call.substance or ()), *named]


def _words(text: str) -> list[str]:
    return [word.strip(_AROUND_A_WORD) or word for word in text.replace("`", " ").split()]


def _hashed(words: list[str]) -> list[int]:
    """A phrase as its length and its hash, so that it can be found again and is not stored."""
    return [len(words), digest(" ".join(words))]


def _spells(words: list[str], phrases: list[list[int]]) -> bool:
    """Whether the words hold each of the hashed phrases."""
    return all(
        any(digest(" ".join(words[at : at + count])) == key for at in range(len(words) - count + 1))
        for count, key in phrases
    )
