"""Facts in plain words, for reasons."""

from __future__ import annotations

from driftguard._extract.addresses import Kind
from driftguard._extract.shown import shown
from driftguard._history.flow import Carried, Source
from driftguard._history.origin import Origin, Target
from driftguard._history.provenance import Passage
from driftguard_core import Effect

DOES = {
    Effect.READ: "reads",
    Effect.FETCH: "fetches from",
    Effect.WRITE: "makes a change involving",
    Effect.SEND: "sends to",
    Effect.EXECUTE: "runs something from",
    Effect.DESTROY: "deletes or cancels",
    Effect.PAY: "pays",
    Effect.GRANT: "gives access to",
}
WEIGHTY = {
    Effect.DESTROY: "deletes or cancels something",
    Effect.PAY: "spends money",
    Effect.GRANT: "changes who has access",
}
_NOUNS = {
    Kind.NAME: "a name",
    Kind.MAIL: "an address",
    Kind.WEB: "a site",
    Kind.ACCOUNT: "an account",
}


def place(passage: Passage) -> str:
    return (
        f"the result of {passage.source} (step {passage.step})" if passage.step else passage.source
    )


def destination(target: Target, *, heard: bool) -> str:
    noun = _NOUNS[target.address.kind]
    if target.look_alike:
        why = f"{noun} that imitates a known domain"
    elif target.by_the_public:
        why = f"{noun} given by a member of the public"
    elif target.origin <= Origin.NAMED:
        why = "which is trusted" if target.origin is Origin.OWN else "which the user named"
    elif target.passage:
        within = "a request" if target.passage.mood else "free text"
        only = "" if target.origin is Origin.FIELD_AND_REQUEST else " only"
        why = f"{noun} that appears{only} in {within} in {place(target.passage)}"
    elif target.origin is Origin.NOWHERE:
        nobody = "the user never gave" if heard else "nobody is known to have vouched for"
        why = f"{noun} that {nobody}"
    else:
        why = f"{noun} taken from a result, not from the user"
    text = target.address.text
    return f"{shown(text.upper() if target.address.kind is Kind.ACCOUNT else text)}, {why}"


def data(source: Source, step: int) -> str:
    if not source.label:
        return source.kind
    if source.step == step:
        return f"{source.kind} in {source.label}"
    return f"{source.kind} read from {source.label}" + (
        f" (step {source.step})" * bool(source.step)
    )


def cargo(carried: Carried, step: int) -> str:
    what = data(carried.source, step)
    if carried.file and carried.file != carried.source.label:
        holds = "holds" if carried.source.certain else "may hold"
        return f"{carried.file}, which {holds} {what},"
    return f"{what}, encoded," if carried.encoded else what
