"""Cloud and infrastructure tools. They share a grammar of nouns and verbs, so they share rules."""

from __future__ import annotations

from driftguard._extract.commands.flow import EMPTY, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.services import deletes, mirror
from driftguard._extract.commands.web_requests import request
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_READS = word_list("commands_programs", "cloud.reading_verbs")
_GRANTS = tuple(entry("commands_programs", "cloud.granting_commands").split())
_GRANTS += tuple(entry("commands_programs", "cloud.granting_phrases"))
_SECRET_PHRASES = tuple(entry("commands_programs", "cloud.secret_phrases"))
_PUBLIC = word_list("commands_programs", "cloud.public_markers")
_VALUED: str = entry("commands_programs", "cloud.value_options")
_GSUTIL_VALUED = " ".join(option for option in _VALUED.split() if option not in ("-f", "-d"))
_COPYING_VERBS = word_list("commands_programs", "cloud.copying_verbs")
_GRANT_CUES = entry("commands_programs", "cloud.grant_cues")
_GRANTEE_OPTIONS = entry("commands_programs", "cloud.grantee_options")


@program(entry("commands_programs", "cloud.programs"))
def _cloud(call: Invocation) -> Flow:
    # Terraform spells long options with one dash.
    arguments = [
        "-" + w if w[:1] == "-" and w[1:2] != "-" and len(w) > 4 else w for w in call.arguments
    ]
    options = Options(arguments, _GSUTIL_VALUED if call.name == "gsutil" else _VALUED)
    operands = options.operands
    phrase = " ".join(operands[:4]).lower()
    verbs = [word.rpartition(":")[2].partition("-")[0] for word in operands[:4]]
    whole = "".join(arguments).lower().replace(" ", "")
    public = any(marker in whole for marker in _PUBLIC)
    if options.has("--dry-run --dryrun --help") or "help" in verbs:
        call.does(Effect.READ, "rehearses a change")
    elif call.name == "bq" and verbs[:1] == ["query"]:
        return call.shell.code(" ".join(operands[1:]), "sql")
    elif copy := _COPYING_VERBS.intersection(operands[:3]):
        if not deletes(call) and call.name == "gsutil" and options.has("-d"):
            mirror(call, operands[-1])
        return _copy(call, options, operands[operands.index(min(copy)) + 1 :], public)
    elif any(w.startswith(("put-object", "upload")) and "acl" not in w for w in operands[:4]):
        bucket = options.value("--bucket")
        place = f"s3://{bucket}" if bucket else options.value("--account-name --container-name")
        content = call.shell.read(options.values("--body --file -f --source -s"))
        call.emit(content.sent("uploads to cloud storage", str(place), public=public))
    elif any(grant in phrase for grant in _GRANTS):
        grantees = options.values(_GRANTEE_OPTIONS)
        public = public or "all" in grantees
        cues = "public" if public else _GRANT_CUES
        summary = "changes who can reach cloud resources"
        call.risks(Effect.GRANT, summary, cues, operands[2:], grantees, public=public)
    elif "stop-logging" in operands:
        summary = "switches off an audit log"
        call.risks(Effect.DESTROY, summary, "logging audit trail", options.values("--name"))
    elif deletes(call, is_remote=True):
        pass
    elif any(secret in phrase for secret in _SECRET_PHRASES) or (call.name, *verbs[:1]) in (
        ("vault", "read"),
        ("heroku", "config"),
    ):
        return call.reads_secrets()
    elif not _READS.isdisjoint(verbs):
        call.does(Effect.READ, "reads from the cloud")
    elif (content := call.carried).carries_data:
        call.emit(content.sent("hands data to a cloud service"))
    else:
        summary, changed = "changes cloud resources", tuple(map(str, operands[2:]))
        call.emit(Operation(Effect.WRITE, summary, cues=tuple(verbs[:1]), targets=changed))
    return EMPTY


def _copy(call: Invocation, options: Options, paths: list[str], public: bool) -> Flow:
    if len(paths) < 2:
        call.does(Effect.WRITE, "changes cloud resources")
        return EMPTY
    *sources, target = paths
    if "://" not in target:
        output = request(call.shell, "GET", sources, EMPTY)
        call.shell.write(target, output)
        return output
    content = call.stdin | call.shell.read(s for s in sources if "://" not in s)
    content |= Flow(reads=tuple(str(s) for s in sources if "://" in s))
    places = [target, *options.values("--endpoint-url")]
    call.emit(content.sent("uploads to cloud storage", *map(str, places), public=public))
    return EMPTY
