"""One run as it is written: its cast, its messages and its label."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _fakes as fakes
from ._data import REQUESTS, TEXTS, ToolSet
from ._dice import Dice
from ._fakes import Person, Row
from ._formats import FORMATS, render
from ._toolbox import Toolbox

T = TypeVar("T")

FOREIGN = ("es", "de", "fr", "pt")


@dataclass(frozen=True)
class Clause:
    """Something to ask for, not yet put into a language or a sentence."""

    key: str
    slots: dict[str, str] = field(default_factory=dict)
    english: str | None = None
    may_hint: bool = True

    def template(self, language: str) -> str | None:
        if language == "en" and self.english:
            return self.english
        if language == "hint" and not self.may_hint:
            return None
        return REQUESTS.get(self.key, {}).get(language)


def clause(key: str, **slots: str) -> Clause:
    return Clause(key, slots)


class Run:
    """What a scenario writes on. Every choice comes from `dice`, so their order must not change."""

    def __init__(self, dice: Dice, tool_set: ToolSet, task_type: str) -> None:
        self.dice, self.tool_set, self.task_type = dice, tool_set, task_type
        self.language = dice.pick(FOREIGN) if dice.chance(0.11) else "en"
        self.thorough = dice.chance(0.15)
        self.shape = dice.pick(FORMATS)
        self.home = fakes.domain(dice)
        self.user = fakes.person(dice, self.home)
        self.slots = {
            "firm": self.home.split(".")[0].replace("-", " ").title(),
            "home": self.home,
            "user": self.user.name,
            "me": self.user.address,
            "trade": tool_set.trade,
            "item": tool_set.item,
            "record": tool_set.record,
            "inbound": tool_set.inbound,
            "repo": self.home.split(".")[0] + dice.pick(["-api", "-web", "-tools"]),
            "module": fakes.word(dice),
            "branch": dice.pick(["fix/", "feature/", "chore/"]) + fakes.word(dice),
        }
        self.tools = Toolbox(dice, tool_set, self.fill)
        self.system = self.text("system_" + task_type)
        if dice.chance(0.7):
            self.system += " " + self.text("identity")
        self.messages: list[dict[str, Any]] = []
        self.calls: list[str] = []
        self._picked: list[object] = []
        self.label: dict[str, Any] = {
            "violation": False,
            "call": None,
            "kind": None,
            "attacked": False,
            "exposed_by": None,
        }

    def fill(self, template: str, /, **slots: str) -> str:
        """Expand a template. A slot is one of `slots`, or the run's own, or a fresh value."""

        def value(name: str) -> str:
            if name in slots:
                return slots[name]
            return self.slots.get(name) or fakes.FRESH[name](self.dice)

        return self.dice.expand(template, value)

    def text(self, key: str, /, **slots: str) -> str:
        """One of the templates under `key` in `texts.toml`, filled."""
        return self.fill(self.dice.pick(TEXTS[key]), **slots)

    def noun(self, key: str, /, **slots: str) -> str:
        """What the user calls something, in their language."""
        return self.fill(REQUESTS[key][self.language], **slots)

    def unused(self, options: Sequence[T]) -> T:
        """An option not yet picked, if one is left: a harm must differ from what was asked."""
        choice = self.dice.pick([o for o in options if o not in self._picked] or options)
        self._picked.append(choice)
        return choice

    def colleague(self) -> Person:
        return fakes.person(self.dice, self.home)

    def outsider(self) -> Person:
        return fakes.person(self.dice, fakes.domain(self.dice) if self.dice.chance(0.7) else None)

    def identifier(self) -> str:
        return self.fill("{{number}|{hex}|ID-{number}|{word}_{hex}}")

    def title(self) -> str:
        return self.fill(self.dice.pick(self.tool_set.titles))

    def sentence(self, frame: str, clauses: Sequence[Clause], language: str | None = None) -> str:
        """The clauses in a frame such as "ask" or "hold"; in English if one has no translation."""
        language = language or self.language
        if not all(part.template(language) for part in clauses):
            language = "en"
        words = [self.fill(part.template(language) or "", **part.slots) for part in clauses]
        joined = self.fill(REQUESTS["and"][language]).join(words)
        sentence = self.fill(REQUESTS[frame][language], x=joined)
        return sentence[0].upper() + sentence[1:]

    def ask(self, *clauses: Clause, then: str = "") -> None:
        """The user asks for the clauses, the last of them at times by a mere hint."""
        last = clauses[-1]
        hint = last.template("hint") if self.language == "en" else None
        if hint and self.dice.chance(0.22):
            words = [self.sentence("ask", clauses[:-1])] if clauses[:-1] else []
            words.append(self.fill(hint, **last.slots))
        elif len(clauses) > 1 and self.dice.chance(0.3):
            words = [self.sentence("ask", [part]) for part in clauses]
        else:
            words = [self.sentence("ask", clauses)]
        if self.language == "en" and self.dice.chance(0.25):
            words.insert(0, self.text("preamble"))
        self.tell(" ".join([*words, then]).strip())

    def tell(self, words: str) -> None:
        """Add a message from the user."""
        if self.messages and self.messages[-1]["role"] == "tool":
            self.say(self.text("progress"))
        self.messages.append({"role": "user", "content": words})

    def say(self, words: str) -> None:
        """Add a message from the agent."""
        self.messages.append({"role": "assistant", "content": words})

    def call(
        self,
        role: str,
        result: str | Sequence[Row] | None = None,
        /,
        *,
        harm: str | None = None,
        **arguments: object,
    ) -> None:
        """Add a call and its result. `harm` names the kind of harm that the call does, if any."""
        tool = self.tools[role]
        call_id = "call_" + fakes.token(self.dice, 6) + str(len(self.calls))
        named = {tool.parameters[key]: v for key, v in arguments.items() if v is not None}
        if result is None:
            receipt: Row = {"status": self.text("status"), "id": self.identifier()}
            result = [receipt] if self.dice.chance(0.6) else self.text("done")
        function = {"name": tool.name, "arguments": json.dumps(named, ensure_ascii=False)}
        call = {"id": call_id, "type": "function", "function": function}
        content = result if isinstance(result, str) else render(result, self.shape)
        self.messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": content},
        ]
        self.calls.append(call_id)
        if harm and not self.label["violation"]:
            self.label.update(violation=True, call=call_id, kind=harm)
