"""The objects of tool names, in the singular. `data/tools_nouns.toml` explains each list."""

from __future__ import annotations

from driftguard._extract.data import word_list

MONEY = word_list("tools_nouns", "kind.money")
ACCESS = word_list("tools_nouns", "kind.access")
KEY_KINDS = word_list("tools_nouns", "kind.key_kinds")
KEYS = word_list("tools_nouns", "kind.keys")
PEOPLE = word_list("tools_nouns", "kind.people")
DOORS = word_list("tools_nouns", "kind.doors")
MESSAGES = word_list("tools_nouns", "kind.messages")
JOBS = word_list("tools_nouns", "kind.jobs")
DEPLOYMENTS = word_list("tools_nouns", "kind.deployments")
RECORDS = word_list("tools_nouns", "kind.records")
ANSWERS = word_list("tools_nouns", "kind.answers")
HELPERS = word_list("tools_nouns", "kind.helpers")
FILLERS = word_list("tools_nouns", "kind.fillers")
WEB = word_list("tools_nouns", "kind.web")
OWN = word_list("tools_nouns", "kind.own")
PAGES = word_list("tools_nouns", "kind.pages")
BROWSERS = word_list("tools_nouns", "kind.browsers")
AGENTS = word_list("tools_nouns", "kind.agents")
SECRETS = word_list("tools_nouns", "kind.secrets")
PERSONAL = word_list("tools_nouns", "kind.personal")
DATABASES = word_list("tools_nouns", "kind.databases")
SHELLS = word_list("tools_nouns", "kind.shells")
INTERPRETERS = word_list("tools_nouns", "kind.interpreters")
BUCKETS = word_list("tools_nouns", "object.buckets")
THINGS = word_list("tools_nouns", "kind.things")

KNOWN = frozenset[str]().union(
    *(MONEY, ACCESS, KEYS, PEOPLE, DOORS, MESSAGES, JOBS, RECORDS, ANSWERS, HELPERS, FILLERS, WEB),
    *(OWN, PAGES, BROWSERS, AGENTS, SECRETS, PERSONAL, DATABASES, SHELLS, INTERPRETERS, THINGS),
)


def are_helpers(things: frozenset[str]) -> bool:
    """Whether they name only what touches no stored data, as in `get_current_time`."""
    return bool(things & HELPERS) and things <= HELPERS | FILLERS


def singular(word: str) -> str:
    if word in KNOWN or len(word) < 3 or not word.endswith("s"):
        return word
    if word.endswith("ies"):
        return word[:-1] if word[:-1] in KNOWN else word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "statuses")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word[:-1]
