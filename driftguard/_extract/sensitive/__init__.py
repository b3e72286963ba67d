"""What is sensitive in a text or a path. The package is also the built-in content plugin."""

from driftguard._extract.sensitive.encoded import decodings
from driftguard._extract.sensitive.inspection import inspect_text
from driftguard._extract.sensitive.masking import mask
from driftguard._extract.sensitive.paths import path_exposure
from driftguard_core import Content, Finding, hookimpl

__all__ = ["decodings", "driftguard_inspect_content", "inspect_text", "mask", "path_exposure"]


@hookimpl(trylast=True)
def driftguard_inspect_content(content: Content) -> tuple[Finding, ...]:
    return inspect_text(content.text)
