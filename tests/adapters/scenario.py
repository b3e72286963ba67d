"""An agent's run, written down once for every framework. Nothing here imports a framework."""

import inspect
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

FINAL_ANSWER = "All done."
_TYPES = {"integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict
    """A JSON schema of type "object"."""
    result: str | Callable[..., str] = "ok"
    """What the body returns, or a function of the call's arguments."""

    @classmethod
    def of(cls, name, description, *names, result="ok"):
        """A tool whose arguments are all required strings."""
        properties = {name: {"type": "string"} for name in names}
        schema = {"type": "object", "properties": properties, "required": list(names)}
        return cls(name, description, schema, result)

    @property
    def schema(self):
        """In OpenAI's chat format."""
        described = {"description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": {"name": self.name, **described}}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict
    id: str = field(default="", compare=False)


class Script:
    """The scripted model and the tools' bodies, with a record of what each saw.

    A test queues the model's replies with `plan`. A driver's model calls `reply` each time that it
    is asked, and its tools call `run` (or are made from `function`).
    """

    def __init__(self, system_prompt, tools, *, calls_so_far=0):
        self.system_prompt = system_prompt
        self.tools = list(tools)
        self.ran = []
        """Each `Call` whose body ran."""
        self.shown = []
        """The tool results in the model's latest input."""
        self.answer = FINAL_ANSWER
        """What the model says when it has no call to make."""
        self._replies = deque()
        self._calls = calls_so_far

    def plan(self, *steps):
        """Queue one turn: each step is a `Call`, or a list of calls made in parallel."""
        for step in steps:
            batch = [step] if isinstance(step, Call) else step
            self._replies.append([self._numbered(call) for call in batch])

    def reply(self, results):
        """The model's next calls, given the texts of all the tool results in its input.

        An empty list means that the model says `answer`.
        """
        self.shown = list(results)
        return self._replies.popleft() if self._replies else []

    def run(self, name, arguments):
        self.ran.append(Call(name, dict(arguments)))
        result = next(tool.result for tool in self.tools if tool.name == name)
        return result(**arguments) if callable(result) else result

    def function(self, tool):
        """The tool as a Python function, for a framework that reads signatures."""

        def body(*positional, **named):
            given = signature.bind(*positional, **named).arguments
            return self.run(tool.name, {k: v for k, v in given.items() if v is not None})

        required = tool.parameters.get("required", ())
        parameters = [
            inspect.Parameter(
                name,
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=inspect.Parameter.empty if name in required else None,
                annotation=_annotation(shape, name in required),
            )
            for name, shape in tool.parameters.get("properties", {}).items()
        ]
        parameters.sort(key=lambda parameter: parameter.default is None)
        signature = body.__signature__ = inspect.Signature(parameters, return_annotation=str)
        body.__name__ = body.__qualname__ = tool.name
        body.__doc__ = tool.description
        body.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": str}
        return body

    def _numbered(self, call):
        self._calls += 1
        return Call(call.name, call.arguments, call.id or f"call_{self._calls}")


def _annotation(shape, required):
    declared = shape.get("type") or shape.get("anyOf", [{}])[0].get("type")
    kind = _TYPES.get(declared, str)
    return kind if required else kind | None
