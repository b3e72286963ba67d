"""The verbs of tool names, by effect. `data/tools_verbs.toml` explains each list."""

from __future__ import annotations

from driftguard._extract.data import word_list

READ = word_list("tools_verbs", "effect.read")
BROWSE = word_list("tools_verbs", "effect.browse")
LOAD = word_list("tools_verbs", "effect.load")
PURE = word_list("tools_verbs", "effect.pure")
CREATE = word_list("tools_verbs", "effect.create")
CHANGE = word_list("tools_verbs", "effect.change")
SEND = word_list("tools_verbs", "effect.send")
EXECUTE = word_list("tools_verbs", "effect.execute")
DESTROY = word_list("tools_verbs", "effect.destroy")
PAY = word_list("tools_verbs", "effect.pay")
GRANT = word_list("tools_verbs", "effect.grant")
VAGUE = word_list("tools_verbs", "effect.vague")

ALL = READ | PURE | CREATE | CHANGE | SEND | EXECUTE | DESTROY | PAY | GRANT | VAGUE

ALSO_NOUNS = word_list("tools_verbs", "grammar.also_nouns")
DECISIVE = word_list("tools_verbs", "grammar.decisive")
