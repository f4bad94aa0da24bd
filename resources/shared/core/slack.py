"""Posting to Slack. Whatever a message holds arrives as text, without secrets, and within Slack's limits."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.parse import quote

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry import HttpRequest, HttpResponse, RetryState
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from .redaction import MASK, redact

PATIENCE_SECONDS = 20
"""Airflow gives a DAG's callback no more time than a parse."""

_SECTION_LIMIT = 3000
_CHANNEL_ID = re.compile(r"[CGD][A-Z0-9]{8,}")
_CURES = {
    "channel_not_found": "Create the channel and invite the bot.",
    "not_in_channel": "Invite the bot to the channel.",
    "is_archived": "Unarchive the channel.",
    "missing_scope": "Give the bot the scopes chat:write and files:write.",
    "invalid_auth": "Check the bot token.",
    "not_authed": "Give the bot token.",
}


class SlackError(Exception):
    pass


@dataclass(frozen=True)
class Message:
    title: str
    lines: Sequence[str] = ()
    detail: str = ""
    """Shown in a fixed-width block, such as an error."""
    link: tuple[str, str] | None = None
    """A label and an address."""

    def as_text(self) -> str:
        parts = [self.title, *self.lines, self.detail, ": ".join(self.link or ())]
        return redact("\n".join(filter(None, parts)))


def fit(text: str, limit: int) -> str:
    """Redacts, escapes and shortens, in that order: half a secret or half an entity would slip through."""
    safe = redact(text).encode(errors="replace").decode()
    safe = safe.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if len(safe) <= limit:
        return safe
    # An error tends to say what it is at the start, and why at the end.
    half = (limit - 5) // 2
    return re.sub(r"&\w*$", "", safe[:half]) + "\n...\n" + re.sub(r"^\w*;", "", safe[-half:])


class Slack:
    def __init__(self, client: WebClient, channel_ids: Mapping[str, str]) -> None:
        self._client = client
        self._channel_ids = channel_ids
        client.timeout = min(client.timeout, PATIENCE_SECONDS)
        client.retry_handlers = [*client.retry_handlers, _WaitWhenLimited()]

    def post(self, channel: str, message: Message) -> str:
        """Returns the channel's id."""
        blocks = _blocks(message)
        answer = self._call(
            self._client.chat_postMessage,
            channel,
            channel=self._address(channel),
            text=fit(message.as_text(), _SECTION_LIMIT),
            blocks=blocks,
            unfurl_links=False,
        )
        return str(answer["channel"])

    def upload(self, channel: str, content: bytes, filename: str, title: str, comment: str = "") -> None:
        channel_id = self._address(channel)
        if not _CHANNEL_ID.fullmatch(channel_id):
            # An upload takes only an id, and the answer to a message is the cheapest way to learn it.
            channel_id, comment = self.post(channel, Message(comment or title)), ""
        self._call(
            self._client.files_upload_v2,
            channel,
            channel=channel_id,
            content=content,
            filename=filename,
            title=fit(title, 200),
            initial_comment=fit(comment, _SECTION_LIMIT) or None,
        )

    def _address(self, channel: str) -> str:
        return self._channel_ids.get(channel.removeprefix("#"), channel)

    def _call(self, method: Callable[..., Any], name: str, /, **arguments: Any) -> Any:
        # The causes are dropped because they hold the request, with the token.
        try:
            return method(**arguments)
        except SlackApiError as error:
            data = getattr(error.response, "data", None)
            reason = str(data.get("error", ""))[:100] if isinstance(data, dict) else ""
            problem = f"{reason or 'it answered with an error'}. {_CURES.get(reason, '')}"
        except (SlackClientError, HTTPException, OSError, ValueError) as error:
            problem = f"{type(error).__name__}: {str(error)[:300]}"
        problem = redact(problem.replace(self._client.token or "\0", MASK))
        raise SlackError(f"Slack took nothing for #{name.removeprefix('#')}: {problem}".strip())


class _WaitWhenLimited(RateLimitErrorRetryHandler):
    def __init__(self) -> None:
        super().__init__(max_retry_count=10)

    def _can_retry(
        self,
        *,
        state: RetryState,
        request: HttpRequest,
        response: HttpResponse | None = None,
        error: Exception | None = None,
    ) -> bool:
        if response is None or response.status_code != 429:
            return False
        state.custom_values = state.custom_values or {"until": time.monotonic() + PATIENCE_SECONDS}
        asked = next((values[0] for name, values in response.headers.items() if name.lower() == "retry-after"), "1")
        return bool(time.monotonic() + float(asked) < state.custom_values["until"])


def _blocks(message: Message) -> list[dict[str, Any]]:
    sections = [f"*{fit(message.title, 500)}*\n{fit(chr(10).join(message.lines), _SECTION_LIMIT - 510)}".strip()]
    if message.detail:
        sections.append(f"```{fit(message.detail.replace('```', chr(39) * 3), _SECTION_LIMIT - 6)}```")
    if message.link:
        label, address = message.link
        sections.append(f"<{quote(address, safe='%/:?=&#').replace('&', '&amp;')}|{fit(label, 100)}>")
    # Without `verbatim`, Slack itself turns a bare @channel into a mention.
    return [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in sections]
