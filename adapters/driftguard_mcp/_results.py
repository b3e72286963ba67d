"""What a model can read in a server's answer."""

from __future__ import annotations

import base64
import json

from mcp import types

Answer = types.CallToolResult | types.ReadResourceResult | types.GetPromptResult


def readable(answer: Answer) -> object:
    """The answer's text, and its structured content unless that repeats the text."""
    if isinstance(answer, types.ReadResourceResult):
        return "\n".join(map(text_of, answer.contents))
    if isinstance(answer, types.GetPromptResult):
        return "\n".join(text_of(message.content) for message in answer.messages)
    texts = [text for text in map(text_of, answer.content) if text]
    structured = answer.structured_content
    if structured is None or _repeats(structured, texts):
        return "\n".join(texts)
    return [*texts, structured] if texts else structured


def text_of(block: object) -> str:
    match block:
        case list():
            return "\n".join(map(text_of, block))
        case types.ToolUseContent():
            return json.dumps(block.input, ensure_ascii=False)
        case types.ToolResultContent():
            return text_of(block.content)
        case types.TextContent() | types.TextResourceContents():
            return block.text
        case types.EmbeddedResource():
            return text_of(block.resource)
        case types.ResourceLink():
            return "\n".join(filter(None, (block.name, block.title, block.uri, block.description)))
        case types.BlobResourceContents():
            try:
                return base64.b64decode(block.blob).decode()
            except ValueError:  # It is not text.
                return ""
    return ""


def _repeats(structured: object, texts: list[str]) -> bool:
    """Whether the structured content says what the texts do, as it does with most servers."""
    if isinstance(structured, dict) and list(structured) == ["result"]:
        if _repeats(structured["result"], texts):
            return True
    if texts in (structured, [structured]):
        return True
    try:
        return list(map(json.loads, texts)) in (structured, [structured])
    except (ValueError, RecursionError):
        return False
