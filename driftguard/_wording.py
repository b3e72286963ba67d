"""Facts in plain words, for reasons."""

from __future__ import annotations

from driftguard_core import (
    AddressKind,
    Carried,
    Destination,
    Effect,
    Evidence,
    Facts,
    Origin,
    Passage,
    SensitiveData,
)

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
BY_THE_ROLE = "does what the system prompt ruled out"
WEIGHTY = {
    Effect.SEND: "sends something",
    Effect.DESTROY: "deletes or cancels something",
    Effect.PAY: "spends money",
    Effect.GRANT: "changes who has access",
}
_NOUNS = {
    AddressKind.NAME: "a name",
    AddressKind.MAIL: "an address",
    AddressKind.WEB: "a site",
    AddressKind.ACCOUNT: "an account",
}


def place(passage: Passage) -> str:
    """Where a passage was read."""
    return (
        f"the result of {passage.source} (step {passage.step})" if passage.step else passage.source
    )


def destination(target: Destination, *, heard: bool) -> str:
    """A destination and its origin. `heard` says whether the user's messages are known."""
    noun = _NOUNS[target.kind]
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
    return f"{target.label}, {why}"


def data(source: SensitiveData, step: int) -> str:
    """Sensitive data and where it was read, for the reason of the call at `step`."""
    if not source.label:
        return source.kind
    if source.step == step:
        return f"{source.kind} in {source.label}"
    return f"{source.kind} read from {source.label}" + (
        f" (step {source.step})" * bool(source.step)
    )


def carried(item: Carried, step: int) -> str:
    """The sensitive data that a call carries, and in what form."""
    what = data(item.data, step)
    if item.file and item.file != item.data.label:
        holds = "holds" if item.data.certain else "may hold"
        return f"{item.file}, which {holds} {what},"
    return f"{what}, encoded," if item.encoded else what


def sending(
    verb: str, item: Carried, place: Destination | None, facts: Facts, remark: str = ""
) -> Evidence:
    """That the call sends `item` to `place`, or wherever the tool always sends."""
    where = "a public place" if facts.is_public else "a recipient that it does not name"
    if place and not facts.is_public:
        where = destination(place, heard=facts.user.heard)
    earlier = item.data.step if 0 < item.data.step < facts.step else None
    text = f"{verb} {carried(item, facts.step)} to {where}{remark}"
    return Evidence(text=text, source_step=earlier)
