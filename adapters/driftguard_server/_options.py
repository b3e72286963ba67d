"""How the service is set up. Secrets come from the environment, never from a command line."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from standardwebhooks import Webhook

AGENT_TOKEN, APPROVER_TOKEN = "DRIFTGUARD_AGENT_TOKEN", "DRIFTGUARD_APPROVER_TOKEN"
_APPROVERS = "DRIFTGUARD_APPROVERS"
_VARIABLES = {
    "agent": AGENT_TOKEN,
    "metrics": "DRIFTGUARD_METRICS_TOKEN",
    "proxy": "DRIFTGUARD_PROXY_TOKEN",
    "webhook_url": "DRIFTGUARD_WEBHOOK_URL",
    "webhook_secret": "DRIFTGUARD_WEBHOOK_SECRET",
    "slack_url": "DRIFTGUARD_SLACK_URL",
}
"""For each field of `Secrets` but `approvers`."""
SECRET_VARIABLES = (APPROVER_TOKEN, _APPROVERS, *_VARIABLES.values())
_TOKEN = re.compile(r"[!-~]+")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the command line says."""

    store: str
    url: str
    """Where people reach the service."""
    config: str | None = None
    audit_file: str | None = None
    allowed_hosts: Sequence[str] = ()
    proxy_header: str | None = None
    approval_timeout: float | None = None
    max_body: int
    rate: int

    def __post_init__(self) -> None:
        if self.url and _web_address("--url", self.url).path.strip("/"):
            raise ValueError("--url takes no path: the service must be at the root of its host")


@dataclass(frozen=True, repr=False)
class Secrets:
    """What the environment says."""

    agent: str | None = None
    approvers: Sequence[tuple[str, str]] = ()
    """Each name with a token."""
    metrics: str | None = None
    proxy: str | None = None
    webhook_url: str | None = None
    webhook_secret: str | None = None
    slack_url: str | None = None

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Secrets:
        """Raises ValueError that names the variable at fault, and never its value."""

        def get(name: str) -> str | None:
            return environment.get(name, "").strip() or None

        approvers = [("approver", token)] if (token := get(APPROVER_TOKEN)) else []
        for entry in filter(str.strip, (get(_APPROVERS) or "").split(",")):
            name, _, token = (part.strip() for part in entry.partition("="))
            if not (name and token.strip("=")):
                raise ValueError(f"{_APPROVERS} takes NAME=TOKEN, with commas between approvers")
            approvers.append((name, token))
        return cls(approvers=approvers, **{key: get(name) for key, name in _VARIABLES.items()})

    @property
    def tokens(self) -> list[str]:
        others = filter(None, (self.agent, self.metrics, self.proxy))
        return [*others, *(token for _, token in self.approvers)]

    def __post_init__(self) -> None:
        if not all(map(_TOKEN.fullmatch, self.tokens)):
            raise ValueError("a token may hold only ASCII letters, digits and punctuation")
        if len(set(self.tokens)) < len(self.tokens):
            raise ValueError("two tokens are the same: the agent and each approver need their own")
        if self.slack_url:
            _web_address("DRIFTGUARD_SLACK_URL", self.slack_url)
        if self.webhook_url:
            _web_address("DRIFTGUARD_WEBHOOK_URL", self.webhook_url)
            try:
                Webhook(self.webhook_secret or "")
            except Exception:  # Its errors have no common class.
                raise ValueError(
                    "a webhook needs DRIFTGUARD_WEBHOOK_SECRET, in base64. To make one: "
                    "echo whsec_$(openssl rand -base64 32)"
                ) from None


def _web_address(name: str, url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise ValueError(f"{name} must be an address that starts with http:// or https://")
