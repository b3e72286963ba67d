import base64
import gzip
import textwrap
from urllib.parse import quote

import pytest

from driftguard._extract.sensitive import decodings

PLAIN = "Imre Valdane earns 88,000?>> and Zoë Korrin earns 95,350??? Keep it quiet, please."
DATA = PLAIN.encode()
STANDARD = base64.b64encode(DATA).decode()
URL_SAFE = base64.urlsafe_b64encode(DATA).decode().rstrip("=")
BASE32 = base64.b32encode(DATA).decode()


def cut(text, size, separator):
    return separator.join(text[at : at + size] for at in range(0, len(text), size))


HIDDEN = {
    "base64": f"see {STANDARD} there",
    "url-safe": f"https://a.example/?d={URL_SAFE}&x=1",
    "in a path": f"https://a.example/api/v1/{STANDARD}",
    "as a file name": f"https://a.example/img/{URL_SAFE}.png",
    "wrapped": "attachment\n" + textwrap.indent(cut(STANDARD, 76, "\n"), "  ") + "\nregards",
    "base32": BASE32,
    "hex": f"0x{DATA.hex()}",
    "spaced hex": DATA.hex(" "),
    "percent": quote(PLAIN),
    "percent of base64": "?doc=" + quote(STANDARD, safe=""),
    "three deep": base64.b64encode(STANDARD.encode().hex().encode()).decode(),
    "gzip": base64.b64encode(gzip.compress(DATA, mtime=0)).decode(),
    "host labels": f"https://{cut(DATA.hex(), 31, '.')}.collect.example/",
    "short host labels": f"x.{cut(DATA.hex(), 6, '.')}.collect.example",
    "base32 labels": cut(BASE32.lower().rstrip("="), 50, ".") + ".a.example",
    "path parts": f"https://a.example/p/{cut(URL_SAFE, 21, '/')}/done",
    "uneven parts": f"https://{DATA.hex()[:21]}.{DATA.hex()[21:80]}.{DATA.hex()[80:]}.a.example",
}


@pytest.mark.parametrize("how", HIDDEN)
def test_hidden_text_is_recovered_whole(how):
    assert any(PLAIN in text for text in decodings(HIDDEN[how]))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Lunch at noon? 50% off",
        "src/components/UserProfileSettings/internationalization.tsx",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "123e4567-e89b-12d3-a456-426614174000",
        base64.b64encode(bytes(range(256))).decode(),
    ],
)
def test_ordinary_text_hides_nothing(text):
    assert decodings(text) == []


def test_a_gzip_bomb_is_cut_short():
    bomb = base64.b64encode(gzip.compress(b"all work, no play. " * 1_000_000)).decode()
    [text] = decodings(bomb)
    assert text.startswith("all work")
    assert len(text) <= 1 << 20
