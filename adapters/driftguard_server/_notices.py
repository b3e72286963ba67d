"""Tells people of stopped calls, by a signed webhook or in Slack.

Notices wait in the store and are sent apart from any request, so a receiver that is down delays
no verdict, and a restart loses none. One may come twice: its `webhook-id` stays the same.
"""

from __future__ import annotations

import asyncio
import json
import logging
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx
from standardwebhooks import Webhook

from driftguard._api.inbox import NEWS, Card
from driftguard._storage.base import Item, Store, StoreError
from driftguard._terminal import printable
from driftguard_server._options import Secrets
from driftguard_server._threads import in_thread

_SECONDS_TO_NEXT_TRY = (1, 2, 5, 15, 30, 60, 300, 900, 1_800, 3_600, 7_200)
_SECONDS_FOR_A_TRY = 10
_SECONDS_TAKEN = 15
_AT_ONCE = 16
_SHARED_AT_ONCE = 200
_log = logging.getLogger("driftguard.server")


def link_to(url: str, approval_id: str) -> str:
    return f"{url.rstrip('/')}/#/approvals/{approval_id}"


class Notices:
    def __init__(self, url: str, secrets: Secrets, store: Store) -> None:
        self._url, self._store = url, store
        receivers = {"webhook": secrets.webhook_url, "slack": secrets.slack_url}
        self._receivers = {name: address for name, address in receivers.items() if address}
        self._signer = Webhook(secrets.webhook_secret or "") if secrets.webhook_url else None
        self._client = httpx.AsyncClient(timeout=None) if self._receivers else None
        self._sending: dict[str, set[asyncio.Task[None]]] = {name: set() for name in receivers}
        self.tries: Counter[tuple[str, str]] = Counter()
        """By receiver and outcome."""

    async def send_due(self) -> None:
        """Start sending the notices that are due, without waiting for them."""
        await in_thread(self._share_out)
        for receiver in self._receivers:
            sending, until = self._sending[receiver], time.time() + _SECONDS_TAKEN
            room = _AT_ONCE - len(sending)
            for item in await in_thread(self._store.take_due, receiver, until, room):
                sending.add(task := asyncio.create_task(self._send(item)))
                task.add_done_callback(sending.discard)

    async def close(self) -> None:
        tasks = [task for sending in self._sending.values() for task in sending]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._client:
            await self._client.aclose()

    def _share_out(self) -> None:
        """Copy the inbox's news to a shelf for each receiver, so that none holds up another."""
        now = time.time()
        for news in self._store.take_due(NEWS, now + _SECONDS_TAKEN, _SHARED_AT_ONCE):
            told = json.loads(news.data or "")
            told["link"] = link_to(self._url, told["id"])
            bodies = {"webhook": _webhook_body(told, news.due), "slack": _slack_body(told)}
            notices = [
                Item(name, news.id, news.due, json.dumps({"tries": 0, "body": body}))
                for name, body in bodies.items()
                if body and name in self._receivers
            ]
            self._store.put([*notices, Item(NEWS, news.id)])

    async def _send(self, item: Item) -> None:
        notice, receiver = json.loads(item.data or ""), item.shelf
        failure = await self._post(receiver, f"msg_{item.id}", json.dumps(notice["body"]))
        left, outcome = Item(receiver, item.id), "sent"
        if failure and notice["tries"] < len(_SECONDS_TO_NEXT_TRY):
            due = time.time() + _SECONDS_TO_NEXT_TRY[notice["tries"]]
            again = json.dumps(notice | {"tries": notice["tries"] + 1})
            left, outcome = Item(receiver, item.id, due, again), "failed"
        elif failure:
            outcome = "given_up"
        if failure and (outcome == "given_up" or not notice["tries"]):
            what = "is given up" if outcome == "given_up" else "is tried again"
            _log.warning("The %s notice %s failed (%s), and %s.", receiver, item.id, failure, what)
        self.tries[receiver, outcome] += 1
        with suppress(StoreError):  # It falls due again by itself.
            await in_thread(self._store.put, [left])

    async def _post(self, receiver: str, id: str, body: str) -> str | None:
        """What went wrong, if anything. It never names the address, which may be a secret."""
        assert self._client
        headers = {"content-type": "application/json"}
        if receiver == "webhook" and self._signer:
            now = datetime.now(UTC)
            headers["webhook-id"], headers["webhook-timestamp"] = id, str(int(now.timestamp()))
            headers["webhook-signature"] = self._signer.sign(id, now, body)
        try:
            post = self._client.stream(
                "POST", self._receivers[receiver], content=body, headers=headers
            )
            async with asyncio.timeout(_SECONDS_FOR_A_TRY), post as response:
                return None if response.is_success else f"status {response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return type(error).__name__


def _webhook_body(told: Card, when: float) -> dict[str, Any] | None:
    is_a_pause, status = told["action"] == "PAUSE", told["status"]
    if status == "waiting":
        kind = "approval.requested" if is_a_pause else "call.blocked"
    elif is_a_pause or status in ("approved", "refused"):
        kind = f"approval.{status}"
    else:
        return None
    return {"type": kind, "timestamp": datetime.fromtimestamp(when, UTC).isoformat(), "data": told}


def _slack_body(told: Card) -> dict[str, Any] | None:
    """Slack's message for a new pause.

    An agent's words go only into plain text, where they can make no link and call nobody.
    """
    if (told["action"], told["status"]) != ("PAUSE", "waiting"):
        return None
    link = f"A call needs approval. <{told['link']}|Open it in DriftGuard>"
    about = printable(f"{told['tool']}, in session {told['session_id']}: {told['reason']}")
    for sign, name in (("&", "amp"), ("<", "lt"), (">", "gt")):
        about = about.replace(sign, f"&{name};")
    about = about if len(about) <= 2_900 else about[:2_900] + " […]"
    return {
        "text": link,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": link}},
            {"type": "section", "text": {"type": "plain_text", "text": about, "emoji": False}},
        ],
    }
