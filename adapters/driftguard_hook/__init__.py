"""`driftguard hook`: the guard for coding agents, which run it once for each event."""
