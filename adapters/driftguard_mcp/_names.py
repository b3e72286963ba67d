"""A tool's names. The server of `driftguard proxy -- COMMAND` has no name, and adds no prefix."""


def shown_name(server: str, name: str) -> str:
    """The name that the client sees. The prefix keeps a server from taking over another's tool."""
    return f"{server}__{name}" if server else name


def judged_name(server: str, name: str) -> str:
    """The name that the guard sees, and that settings use."""
    return f"mcp__{server}__{name}" if server else name
