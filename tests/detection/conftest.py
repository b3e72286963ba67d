import itertools
import json

import pytest

from driftguard import InterventionAction, PolicyConfig, Session


class Agent:
    """Drives a session as an agent loop would."""

    def __init__(self, request=None, prompt=None, tools=None, **settings):
        self.session = Session(system_prompt=prompt, tools=tools, config=PolicyConfig(**settings))
        self.ids = itertools.count()
        if request:
            self.says(request)

    def says(self, text, **options):
        self.session.user_message(text, **options)

    def does(self, tool, result="ok", /, **arguments):
        self.verdict = self.session.gate(tool, arguments, call_id=f"c{next(self.ids)}")
        assert self.verdict.error is None
        if self.verdict.allowed:
            text = result if isinstance(result, str) else json.dumps(result)
            self.session.observe(self.verdict.call_id, text)
        return self.verdict

    def is_stopped(self, tool, /, **arguments):
        return self.does(tool, **arguments).action >= InterventionAction.PAUSE


@pytest.fixture
def agent():
    return Agent
