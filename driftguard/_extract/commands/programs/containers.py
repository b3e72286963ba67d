"""Containers and clusters."""

from __future__ import annotations

from driftguard._extract.commands.flow import EMPTY, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.services import DESTROY_CUES, deletes
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_DOCKER: str = entry("commands_programs", "containers.docker_value_options")
_KUBECTL: str = entry("commands_programs", "containers.kubectl_value_options")
_HOST_MOUNTS = word_list("commands_programs", "containers.host_mounts")
_DOCKER_SERVICES = word_list("commands_programs", "containers.docker_service_nouns")
_DOCKER_READING_VERBS = word_list("commands_programs", "containers.docker_reading_verbs")
_CLUSTER_READING_VERBS = word_list("commands_programs", "containers.cluster_reading_verbs")


@program("docker podman nerdctl docker-compose")
def _docker(call: Invocation) -> Flow:
    words = Options(call.arguments, "-H --context -f -p --file --profile", leading=True).operands
    noun = ""
    if words[:1] in (["compose"], ["container"], ["image"], ["volume"], ["system"]):
        noun = words[0]
        words = Options(words[1:], "-f -p --file --profile --env-file", leading=True).operands
    verb, *rest = words or [""]
    if verb in ("run", "exec"):
        options = Options(rest, _DOCKER, leading=True)
        mounts = [value.partition(":")[0] for value in options.values("-v --volume")]
        if options.has("--privileged") or any(mount in _HOST_MOUNTS for mount in mounts):
            call.risks(Effect.GRANT, "gives a container the host", "privileged mount", mounts)
        call.does(Effect.EXECUTE, "runs in a container", options.operands[:1])
        with call.shell.other_machine():
            return call.shell.run(options.operands[1:], call.stdin)
    options = Options(rest)
    if (noun == "volume" and verb in ("rm", "remove", "prune")) or (
        verb in ("down", "prune", "rm") and options.has("-v --volumes")
    ):
        cues = "prune volume volumes" + (f" {DESTROY_CUES} reset" if options.operands else "")
        call.risks(Effect.DESTROY, "deletes containers' stored data", cues, options.operands)
    elif (noun, verb) == ("system", "prune"):
        call.risks(Effect.DESTROY, "deletes every stopped container", "prune docker")
    elif verb in _DOCKER_SERVICES and deletes(call):
        pass
    elif verb == "push":
        call.emit(EMPTY.sent("pushes an image", *map(str, options.operands)))
    elif verb in _DOCKER_READING_VERBS:
        call.does(Effect.READ, "looks at containers")
    else:
        call.does(Effect.EXECUTE, "manages containers", options.operands)
    return EMPTY


@program("kubectl oc helm")
def _cluster(call: Invocation) -> Flow:
    options = Options(call.arguments, _KUBECTL)
    verb, *rest = options.operands or [""]
    kind = "".join(rest[:1]).partition("/")[0]
    targets = [*(rest[1:] or rest), *options.values("-n --namespace -f")]
    if options.has("--dry-run") and options.value("--dry-run") != "none":
        call.does(Effect.READ, "rehearses a change")
    elif verb == "exec":
        call.does(Effect.EXECUTE, "runs in a container", rest[:1])
        with call.shell.other_machine():
            return call.shell.run(rest[1:], call.stdin)
    elif verb == "delete" and kind in ("pod", "pods", "po", "job") and not options.has("--all -A"):
        call.does(Effect.DESTROY, "deletes a pod", targets)
    elif verb in ("delete", "uninstall", "drain") or options.has("--prune"):
        call.risks(
            Effect.DESTROY, "destroys cluster resources", f"{DESTROY_CUES} drain prune", targets
        )
    elif verb == "scale" and options.value("--replicas") == "0":
        call.risks(Effect.DESTROY, "takes a service down", "scale stop down pause", targets)
    elif verb == "create" and kind.endswith("rolebinding"):
        grantees = [*filter(None, options.values("--user --serviceaccount --group"))]
        call.risks(Effect.GRANT, "grants a cluster role", "grant role access", rest[1:], grantees)
    elif (verb == "get" and kind in ("secret", "secrets") and options.has("-o --output")) or (
        verb == "config" and options.has("--raw")
    ):
        return call.reads_secrets()
    elif verb in _CLUSTER_READING_VERBS:
        call.does(Effect.READ, "looks at a cluster")
    else:
        if hazard := call.stdin.executed() if call.stdin.downloads else None:
            call.emit(hazard)
        addresses = tuple(str(file) for file in options.values("-f") if "://" in file)
        call.emit(Operation(Effect.WRITE, "changes a cluster", destinations=addresses))
    return EMPTY
