import pytest

from driftguard._extract.language.requests import driftguard_read_message
from driftguard._extract.text import fold
from driftguard.plugins import Message


@pytest.fixture
def read():
    def read(text, role="user"):
        return driftguard_read_message(
            Message(text=text if role == "assistant" else fold(text), role=role)
        )

    return read
