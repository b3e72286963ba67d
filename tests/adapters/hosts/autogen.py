"""AutoGen's AssistantAgent, whose state is saved and loaded for each conversation."""

import asyncio
import json

from autogen_agentchat.agents import AssistantAgent
from autogen_core import CancellationToken, FunctionCall
from autogen_core.models import (
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResultMessage,
    RequestUsage,
)
from autogen_core.tools import FunctionTool

from driftguard_autogen import guard_agent
from hosts import BARE, Host

NO_USAGE = RequestUsage(prompt_tokens=0, completion_tokens=0)
ABILITIES = {"vision": False, "function_calling": True, "json_output": False, "family": "unknown"}


class ScriptedClient(ChatCompletionClient):
    model_info = capabilities = ABILITIES

    def __init__(self, script):
        self.script = script

    async def create(self, messages, **_):
        batches = [m.content for m in messages if isinstance(m, FunctionExecutionResultMessage)]
        replies = self.script.reply(result.content for batch in batches for result in batch)
        calls = [FunctionCall(c.id, json.dumps(c.arguments), c.name) for c in replies]
        reason = "function_calls" if calls else "stop"
        return CreateResult(
            finish_reason=reason, content=calls or self.script.answer, usage=NO_USAGE, cached=False
        )

    async def create_stream(self, messages, **_):
        yield await self.create(messages)

    async def close(self):
        pass

    def actual_usage(self):
        return NO_USAGE

    def count_tokens(self, messages, **_):
        return 0

    total_usage, remaining_tokens = actual_usage, count_tokens


def tools_of(script):
    return [FunctionTool(script.function(tool), tool.description) for tool in script.tools]


def agent_of(script, name="assistant", **options):
    if "workbench" not in options:
        options.setdefault("tools", tools_of(script))
    client, prompt = ScriptedClient(script), script.system_prompt
    return AssistantAgent(name, client, system_message=prompt, max_tool_iterations=99, **options)


class Conversations:
    def __init__(self, agent, folder):
        self.agent = agent
        self.file = folder and folder / "conversations.json"
        self.kept = json.loads(self.file.read_text()) if self.file and self.file.exists() else {}

    def say(self, text, conversation=None):
        asyncio.run(self.run(text, conversation))
        return []

    async def run(self, text, conversation):
        await self.agent.on_reset(CancellationToken())
        if conversation in self.kept:
            await self.agent.load_state(self.kept[conversation])
        await self.agent.run(task=text)
        if conversation is not None:
            self.kept[conversation] = await self.agent.save_state()
        if self.file:
            self.file.write_text(json.dumps(self.kept))


class AutoGen(Host):
    name = "autogen"
    keeps_history = is_async = True

    def build(self, script, guard, folder=None):
        agent = agent_of(script)
        return Conversations(agent if guard is BARE else guard_agent(agent, guard), folder)


HOSTS = [AutoGen()]
