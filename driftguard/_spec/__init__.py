"""Specs: a domain's own unsafe condition, learned and monitored. `driftguard.spec` is the API."""
