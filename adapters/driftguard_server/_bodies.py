"""The bodies of requests and replies, as the OpenAPI description gives them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

Action = Literal["LOG_ONLY", "WARN", "PAUSE", "BLOCK"]
Name = Annotated[str, Field(min_length=1, max_length=512)]
_NAMED_OR_HOSTED = {
    "type": "object",
    "anyOf": [
        {"required": ["name"], "properties": {"name": {"type": "string"}}},
        {"required": ["type"], "properties": {"type": {"not": {"enum": [None, "function"]}}}},
    ],
}
_TOOL = {
    "type": "object",
    "anyOf": [
        {"required": ["function"], "properties": {"function": _NAMED_OR_HOSTED}},
        {**_NAMED_OR_HOSTED, "properties": {"function": {"not": {"type": "object"}}}},
    ],
}


class _Request(BaseModel):
    """A misspelt key is refused: to ignore `trusted` or `arguments` would weaken the guard."""

    model_config = ConfigDict(strict=True, extra="forbid")


class Message(_Request):
    role: Literal["system", "user", "assistant"]
    text: str
    message_id: Name | None = Field(None, description="A repeated id is heard once.")
    trusted: bool = Field(True, description="False for a user who may not vouch for anything.")


class GateRequest(_Request):
    tool: Name
    arguments: dict[str, Any] | str | None = Field(None, description="An object, or its JSON.")
    call_id: Name | None = Field(None, description="Without one, each request is a new call.")
    wait: float = Field(0, ge=0, le=60, description="Seconds to wait for the answer to a pause.")


class Claim(_Request):
    call_id: Name


class Result(_Request):
    call_id: Name
    output: Any = Field(description="Text, or any JSON.")


class Tools(_Request):
    tools: list[Annotated[dict[str, Any], WithJsonSchema(_TOOL)]] = Field(
        description="OpenAI, Anthropic or MCP schemas."
    )


class Context(_Request):
    context: dict[str, Any] = Field(description="Whom the run is for, as rules see it.")


class Answer(_Request):
    approved: bool
    message: str | None = Field(None, max_length=2_000, description="For the agent, if refused.")
    override: bool = Field(False, description="Must be true to approve a BLOCK.")


class Mark(_Request):
    call_id: Name
    step: int | None = Field(None, description="Needed only if the call's id was used again.")
    mark: Literal["right", "wrong"] | None = Field(description="Null takes a mark back.")


class Problem(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"]


class Stored(BaseModel):
    stored: bool = Field(description="False while it waits in this worker for the store.")


class Evidence(BaseModel):
    text: str
    source_step: int | None


class Verdict(BaseModel):
    """The keys of `DriftAssessment.to_dict()`, of which these matter most, and `approval_id`."""

    model_config = ConfigDict(extra="allow")
    action: Action
    allowed: bool = Field(description="Run the call only if this is true.")
    approved: bool | None = Field(description="A person's answer, once there is one.")
    by: str | None
    reason: str = Field(description="For people. Never show it to the model.")
    refusal: str = Field(description="For the model, in place of the result.")
    call_id: str
    session_id: str
    step: int
    shadow: bool
    evidence: list[Evidence]
    rules: list[str]
    error: str | None
    approval_id: str | None = Field(description="Of the call in the inbox, if it is listed.")


class Argument(BaseModel):
    name: str
    value: str
    cut: int = Field(description="How many characters are not shown. The value marks the place.")


class Destination(BaseModel):
    address: str = Field(description="Whole, in lower case, with no scheme or query.")
    origin: str = Field(
        description="own, user, named, field, nowhere, text, field_and_request or request."
    )


class Approval(BaseModel):
    """A stopped call. Its text is masked, and is still an agent's: never treat it as HTML."""

    id: str
    link: str
    status: Literal["waiting", "approved", "refused", "expired", "withdrawn"]
    session_id: str
    call_id: str
    step: int
    tool: str
    effect: str
    action: Literal["PAUSE", "BLOCK"]
    reason: str
    evidence: list[Evidence]
    rules: list[str]
    context: dict[str, Any]
    requests: list[str] = Field(description="The user's first message, and their latest three.")
    arguments: list[Argument]
    arguments_left_out: int
    is_whole: bool = Field(description="Whether the arguments are shown with no cut.")
    destinations: list[Destination]
    addresses_in_cut_text: list[str]
    amount: float | None
    created: float
    expires: float
    by: str | None
    message: str = Field(description="What the agent was told with a refusal.")


class Conflict(Problem):
    approval: Approval


class Approvals(BaseModel):
    approvals: list[Approval] = Field(description="Open pauses, the soonest to expire first.")
    blocks: list[Approval] = Field(description="Blocks that a person may overrule.")
    total_approvals: int
    total_blocks: int


class Counts(BaseModel):
    calls: int
    LOG_ONLY: int
    WARN: int
    PAUSE: int
    BLOCK: int
    shadow: int = Field(description="The pauses and blocks that were only recorded.")
    approved: int
    refused: int
    expired: int


class Row(Counts):
    name: str


class Totals(BaseModel):
    all: Counts
    sessions: int
    tools: list[Row]
    rules: list[Row]
    reasons: list[Row]
    shadow_mode: bool
    unreadable_records: int


class SessionRow(BaseModel):
    session_id: str
    records: int
    counts: Counts
    gravest: dict[str, Any] | None = Field(description="An audit record.")
    latest: dict[str, Any]


class Sessions(BaseModel):
    sessions: list[SessionRow]
    total: int


class Excerpt(BaseModel):
    kind: Literal["system", "user", "public", "agent", "call", "result"]
    step: int = Field(description="Of the call that it is or came from, else 0.")
    label: str
    text: str


class SessionDetail(BaseModel):
    session_id: str
    context: dict[str, Any]
    records: list[dict[str, Any]] = Field(description="Its latest audit records, in order.")
    records_left_out: int
    excerpts: list[Excerpt] = Field(description="Masked text since the last reset, in order.")
    approvals: list[Approval] = Field(description="Its latest calls that the inbox still has.")


class Changes(BaseModel):
    approvals: str
    records: str


class Me(BaseModel):
    name: str
    via: Literal["token", "key", "proxy"]


class SignIn(BaseModel):
    name: str
    key: str = Field(description="Send it as the bearer token.")
    expires: float
