"""Google's Agent Development Kit, whose session is saved and loaded for each turn."""

import asyncio
import json
import time
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.events import Event, EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import (
    Content,
    FunctionCall,
    FunctionDeclaration,
    FunctionResponse,
    GenerateContentResponseUsageMetadata,
    ModelContent,
    Part,
)
from scenario import Call

from driftguard_google_adk import DriftGuardPlugin
from hosts import BARE, Host, KeptAsJson

CONFIRMATION = "adk_request_confirmation"


class ScriptedLlm(BaseLlm):
    model: str = "scripted"
    script: Any

    async def generate_content_async(self, llm_request, stream=False):
        parts = [part for content in llm_request.contents for part in content.parts]
        results = [json.dumps(p.function_response.response) for p in parts if p.function_response]
        calls = [
            Part(function_call=FunctionCall(name=c.name, args=c.arguments, id=c.id))
            for c in self.script.reply(results)
        ]
        # Without it, ADK logs a warning for each reply.
        usage = GenerateContentResponseUsageMetadata(prompt_token_count=0)
        yield LlmResponse(content=ModelContent(calls or self.script.answer), usage_metadata=usage)


class ScriptedTool(FunctionTool):
    def __init__(self, script, tool, **options):
        super().__init__(script.function(tool), **options)
        self.declared = FunctionDeclaration(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
        )

    def _get_declaration(self):
        return self.declared


def agent_of(script, name="assistant", **options):
    options.setdefault("tools", [ScriptedTool(script, tool) for tool in script.tools])
    options.setdefault("instruction", lambda context: script.system_prompt)
    return LlmAgent(name=name, model=ScriptedLlm(script=script), **options)


class Conversations(KeptAsJson):
    def __init__(self, agent, *plugins, folder=None):
        super().__init__(folder)
        self.app = App(name="office", root_agent=agent, plugins=list(plugins))

    def say(self, text, conversation=None, *, summary="", customer=""):
        return asyncio.run(self.run([Part(text=text)], conversation, summary, customer))

    def answer(self, approvals, conversation):
        parts = [
            Part(
                function_response=FunctionResponse(
                    id=id, name=CONFIRMATION, response={"confirmed": yes}
                )
            )
            for id, yes in zip(self.kept[conversation]["waiting"], approvals, strict=True)
        ]
        return asyncio.run(self.run(parts, conversation))

    async def run(self, parts, conversation, summary="", customer="", user="ann"):
        runner = InMemoryRunner(app=self.app)
        service, owner = runner.session_service, {"app_name": "office", "user_id": user}
        session = await service.create_session(
            **owner, session_id=conversation, state={"customer": customer}
        )
        past = map(Event.model_validate_json, self.kept.get(conversation, {}).get("events", ()))
        for event in [*past, *compaction(summary)]:
            await service.append_event(session, event)
        message = Content(role="user", parts=parts)
        events = runner.run_async(user_id=user, session_id=session.id, new_message=message)
        calls = [call async for event in events for call in event.get_function_calls()]
        await runner.close()
        self.waiting = [call for call in calls if call.name == CONFIRMATION]
        session = await service.get_session(**owner, session_id=session.id)
        saved = [event.model_dump_json(exclude_none=True) for event in session.events]
        self.keep(conversation, {"events": saved, "waiting": [call.id for call in self.waiting]})
        originals = [call.args["originalFunctionCall"] for call in self.waiting]
        return [Call(call["name"], call["args"]) for call in originals]


def compaction(summary):
    if summary:
        now, content = time.time(), ModelContent(summary)
        made = EventCompaction(start_timestamp=0, end_timestamp=now, compacted_content=content)
        yield Event(author="user", actions=EventActions(compaction=made))


class GoogleADK(Host):
    name = "google-adk"
    durable_pause = conversation_id = keeps_history = is_async = True

    def build(self, script, guard, folder=None):
        def whom(context):
            return {"customer": name} if (name := context.state["customer"]) else None

        options = {"context": whom, "session_id": lambda session: session.id}
        plugins = [] if guard is BARE else [DriftGuardPlugin(guard, **options)]
        return Conversations(agent_of(script), *plugins, folder=folder)


HOSTS = [GoogleADK()]
