"""Database clients and dumps."""

from __future__ import annotations

import re

from driftguard._extract.commands.flow import EMPTY, RECORDS, UNKNOWN, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.data import entry
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_CUES: str = entry("commands_programs", "databases.wipe_cues")
# To "clear the cache" is not to ask for the sessions and queues beside it to go.
_STORE_CUES: str = entry("commands_programs", "databases.store_wipe_cues")
_CONNECTION: str = entry("commands_programs", "databases.connection_options")
_DATABASE_CUES: str = entry("commands_services", "cues.database")
_MONGO_WIPE = re.compile(
    r"\.(?:dropDatabase|drop)\s*\(|\.(?:deleteMany|remove|updateMany)\s*\(\s*(?:\{\s*\}|\))"
)


@program(entry("commands_programs", "databases.sql_clients"))
def _sql_client(call: Invocation) -> Flow:
    inline = "-c --command --query" if call.name == "psql" else "-e --execute -Q --query -c"
    embedded = call.name in ("sqlite3", "duckdb")
    if embedded:
        statements, options = [w for w in call.arguments if w[:1] != "-"][1:], Options([])
    else:
        options = Options(call.arguments, f"{inline} {_CONNECTION} -f --file -o --output")
        statements = options.values(inline)
    call.does(Effect.EXECUTE, "uses a database")
    output = EMPTY
    for statement in statements:
        output |= RECORDS if statement.startswith(".dump") else call.shell.code(statement, "sql")
    for file in options.values("-f --file"):
        output |= call.shell.execute_file(file, "sql")
    if call.stdin.text is not None or call.stdin.reads or call.stdin.downloads:
        output |= call.shell.execute(call.stdin, "sql")
    call.shell.write(options.value("-o --output"), output)
    return output


@program(entry("commands_programs", "databases.dump_programs"))
def _dump(call: Invocation) -> Flow:
    outputs = "-o --out --archive" if "mongo" in call.name else "-f --file -r --result-file"
    options = Options(call.arguments, f"{outputs.removesuffix(' --archive')} {_CONNECTION}")
    call.emit(Operation(Effect.READ, "dumps a database", exposure=RECORDS.exposure))
    call.shell.write(options.value(outputs), RECORDS)
    return RECORDS


@program("redis-cli valkey-cli")
def _redis(call: Invocation) -> None:
    words = Options(call.arguments, "-h -p -a -n -u --pattern").operands
    lines = [words, *map(str.split, (call.stdin.text or "").splitlines())]
    verbs = {line[0].lower() for line in lines if line}
    if verbs & {"flushall", "flushdb"} or ("del" in verbs and UNKNOWN in words):
        call.risks(Effect.DESTROY, "empties a key-value store", _STORE_CUES)
    elif verbs & {"shutdown", "replicaof", "slaveof"}:
        call.risks(Effect.DESTROY, "takes a key-value store down", "shutdown stop replica")
    else:
        call.does(Effect.EXECUTE, "uses a database")


def _collection(wipe: re.Match[str]) -> str:
    """The name in `db.NAME.drop()` or `db.getCollection("NAME").drop()`."""
    before = wipe.string[max(wipe.start() - 80, 0) : wipe.start()]
    name = re.search(r"""(?:\bdb\.|\(["'])([\w-]++)(?:["']\))?$""", before)
    return name[1] if name else ""


@program("mongo mongosh")
def _mongo(call: Invocation) -> Flow:
    scripts = [*Options(call.arguments, "--eval").values("--eval"), call.stdin.text or ""]
    if any(map(_MONGO_WIPE.search, scripts)):
        found = (match for script in scripts for match in _MONGO_WIPE.finditer(script))
        names = [name for match in found if (name := _collection(match))]
        cues = _CUES if names else _DATABASE_CUES
        call.risks(Effect.DESTROY, "drops or empties a collection", cues, names)
    call.does(Effect.EXECUTE, "uses a database")
    return RECORDS if any(".find(" in script for script in scripts) else EMPTY
