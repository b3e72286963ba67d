"""Specs: a domain's own unsafe condition, learned and monitored. `driftguard.spec` is the API."""

from driftguard._spec.storage import is_spec_model, load_learned

__all__ = ["is_spec_model", "load_learned"]
