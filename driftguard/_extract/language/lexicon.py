"""How people ask for things, in English and the main European languages. Accents are folded."""

from __future__ import annotations

from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.data import entry, word_list
from driftguard_core import Effect

# A verb may ask for several effects: "send" a mail or money, "add" a row or a member.
VERBS: dict[str, Effects] = {}
for _effect, _listed in entry("language", "verbs").items():
    for _verb in _listed.split():
        VERBS[_verb] = VERBS.get(_verb, NO_EFFECT) | {Effect(_effect)}

PARTICIPLES: dict[str, str] = entry("language", "participles")

LEADS = word_list("language", "lexicon.leads")
ASKING = word_list("language", "lexicon.asking")
MACHINES = word_list("language", "lexicon.machines")
ABOUT_THE_TASK = word_list("language", "lexicon.about_the_task")
OVERRIDING = word_list("language", "lexicon.overriding")
PRESSING = word_list("language", "lexicon.pressing")

MONEY = word_list("language", "lexicon.money")
SECRET_WORDS = word_list("language", "lexicon.secret_words")
