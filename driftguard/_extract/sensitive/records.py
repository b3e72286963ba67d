"""Personal, health and financial records, in tables and under keys."""

from __future__ import annotations

from driftguard._extract.data import word_list
from driftguard._extract.sensitive import tables
from driftguard._extract.sensitive.fields import ANCHORS, CLINICAL, NAMING, PERSONAL, field_of, fits
from driftguard._extract.sensitive.formats import PASSWORD
from driftguard._extract.sensitive.numbers import IDENTITY
from driftguard._extract.sensitive.scan import Kind, Scan, Span, lazy
from driftguard._extract.sensitive.tables import Cells
from driftguard_core import DataExposure

HEALTH: Kind = ("health records", DataExposure.SENSITIVE)
PEOPLE: Kind = ("personal records", DataExposure.CONFIDENTIAL)
PERSON: Kind = ("a person's record", DataExposure.CONFIDENTIAL)
FINANCES: Kind = ("salary or financial figures", DataExposure.CONFIDENTIAL)
PERSONAL_COLUMNS: Kind = ("a table with personal columns", DataExposure.CONFIDENTIAL)
SECRET_COLUMNS: Kind = ("a table with secret columns", DataExposure.SENSITIVE)

BULK = 3
"""This many people, or figures, make a list of records."""
# Names and e-mail addresses beside these words are the parties to a message or a meeting.
CORRESPONDENCE = word_list("sensitive", "records.correspondence")
# A name, an address and a phone number beside these words are a business's.
LISTINGS = word_list("sensitive", "records.listings")
_COLUMN_WORDS = word_list("sensitive", "records.column_lists")
TRIGGERS = ANCHORS | CLINICAL | CORRESPONDENCE | LISTINGS | _COLUMN_WORDS

_KEY_END = lazy(r"[\w-]{0,24}(?: [\w-]{1,12}){0,2}?(?: ?[\"']|\*\*)? ?[:=]")
_CELL_END = lazy(
    r"[\w-]{0,24}+(?: [\w(/#$€£%).-]{1,16}+){0,3}[\"'*`]{0,2} ?(?:[|│\t;,\]) \r\n](?<!\w )|$)"
)
_PAIR = lazy(
    r"(?<![\w-])([^\W\d][\w-]{0,40}+(?: [^\W\d][\w-]{0,20}+){0,2}?)(?: ?[\"']|\*\*)? ?[:=](?:\*\*)?"
    r"[ \t]{0,24}+\[?(?:\"([^\"\n]{0,200}?) ?\"|'([^'\n]{0,200})'"
    r"|(?=((?:[^\n,;&|{}\[\]\"]|,(?=\d{3}\b)){1,120})))"
)
_COLUMN_LIST = lazy(
    r"(?i:[ _]?names)?[\"']?:\s{0,24}(\[[^\]]{1,4000}|(?:- )[^:]{1,1000}|[^\n]{1,500})"
)
_COLUMN_NAME = lazy(r"[^\W\d][\w ]{0,40}")
_WINDOW = 400


def find(scan: Scan) -> None:
    text = scan.text
    windows: list[Span] = []
    read = 0
    for start, end in scan.places(ANCHORS | CLINICAL if _is_clinical(scan) else ANCHORS):
        if start < read:
            continue
        if _KEY_END().match(text, end):
            if windows and start < windows[-1][1]:
                windows[-1] = windows[-1][0], end + _WINDOW
            elif _holds_data(scan, start):
                windows.append((max(start - _WINDOW, 0), end + _WINDOW))
            continue
        if not _CELL_END().match(text, end):
            continue
        fields, delimiter, read = tables.header(scan, start)
        if fields:
            cells, read = tables.rows(scan, fields, delimiter, read)
            _report_records(scan, cells)
    if windows:
        _report_records(scan, _keyed_cells(text, windows))
    if not scan.found and not scan.words.isdisjoint(_COLUMN_WORDS):
        _find_column_lists(scan)


def _is_clinical(scan: Scan) -> bool:
    return "patient" in scan.words or "patients" in scan.words


def _holds_data(scan: Scan, at: int) -> bool:
    """Whether the key at `at` has a real value, so that reading its neighbours is worthwhile."""
    while at and scan.text[at - 1] in "_-":
        at = scan.letters.rfind(" ", max(at - 24, 0), at - 1) + 1 or max(at - 24, 0)
        if scan.text[at : at + 1] in "_-":
            return False
    pair = _PAIR().match(scan.text, at)
    field = pair and field_of(pair[1])
    return bool(pair and field and field != "secret" and fits(field, pair[pair.lastindex or 0]))


def _keyed_cells(text: str, windows: list[Span]) -> Cells:
    cells: Cells = {}
    done = 0
    for start, end in windows:
        for pair in _PAIR().finditer(text, max(start, done), end):
            field, group = field_of(pair[1]), pair.lastindex or 0
            if field and field != "secret" and fits(field, value := pair[group].rstrip(" \r).")):
                first = pair.start(group)
                cells.setdefault(field, []).append((first, first + len(value)))
        done = end
    return cells


def _report_records(scan: Scan, cells: Cells) -> None:
    """Decide what kind of records these cells make, if any, and report their values."""
    text = scan.text
    if (clinical := cells.pop("clinical", None)) and _is_clinical(scan):
        cells.setdefault("health", []).extend(clinical)
    distinct = {field: len({text[a:b] for a, b in spans}) for field, spans in cells.items()}
    named = not NAMING.isdisjoint(cells)
    personal = PERSONAL.intersection(cells)
    if "identity" in cells:
        scan.add(IDENTITY, *cells["identity"])
    if "secret" in cells and (named or personal or _is_plain_column(text, cells["secret"])):
        scan.add(PASSWORD, *cells["secret"])
    if personal <= {"email"} and not scan.words.isdisjoint(CORRESPONDENCE):
        personal = frozenset()
    if personal <= {"email", "phone", "address"} and not scan.words.isdisjoint(LISTINGS):
        personal = frozenset()
    if personal == {"email"} and all(
        text.endswith("@example.com", a, b) for a, b in cells["email"]
    ):
        personal = personal if named else frozenset()
    people = max((distinct[field] for field in personal), default=0)
    if "health" in personal and (named or len(personal) > 1 or _is_clinical(scan)):
        kind = HEALTH
    elif "pay" in personal and (named or people >= BULK or len(personal) > 1):
        kind = FINANCES
    elif people >= BULK and (named or len(personal) > 1 or personal & {"email", "phone"}):
        kind = PEOPLE
    elif distinct.get("money", 0) >= BULK:
        kind = FINANCES
    elif named and (len(personal) > 1 or not personal.isdisjoint(("birth", "identity"))):
        kind = PERSON
    else:
        return
    for field, spans in cells.items():
        scan.add(kind, *(span for span in spans if _identifies(field, text[span[0] : span[1]])))


def _is_plain_column(text: str, spans: list[Span]) -> bool:
    return all(
        any(map(str.isdigit, text[a:b])) and text[a].isalnum() and b - a > 5 for a, b in spans
    )


def _identifies(field: str, value: str) -> bool:
    """Whether a value is worth following. An amount of 50 or a first name recurs by chance."""
    if field in ("pay", "money"):
        return sum(map(str.isdigit, value)) >= 4
    return field not in ("secret", "given") and len(value) >= 4


def _find_column_lists(scan: Scan) -> None:
    done = 0
    for start, end in scan.places(_COLUMN_WORDS):
        if start < done or not (match := _COLUMN_LIST().match(scan.text, end)):
            continue
        done = match.end()
        names = _COLUMN_NAME().findall(match[1])
        if "(" in match[1] and "=" in match[1]:
            continue
        # Where each column is an object, "name" is only its key.
        fields = {field_of(name) for name in names if name != "name" or names.count(name) == 1}
        personal = PERSONAL.intersection(fields)
        named = not NAMING.isdisjoint(fields)
        if len(personal) + named + ("secret" in fields) >= 2:
            secret = not fields.isdisjoint(("secret", "identity", "health"))
            scan.add(SECRET_COLUMNS if secret else PERSONAL_COLUMNS)
