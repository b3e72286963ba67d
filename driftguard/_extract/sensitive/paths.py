"""How sensitive a file, table or resource is likely to be, from its name alone."""

from __future__ import annotations

from itertools import pairwise

from driftguard._extract.sensitive.scan import fold, vocabulary, words_of
from driftguard_core import DataExposure

_SECRET_FOLDERS = vocabulary(
    ".ssh .aws .gnupg .kube .azure .docker .password-store .secrets secrets keychains gcloud"
)
_SECRET_FILES = vocabulary(
    """.env .envrc .netrc _netrc .pgpass .my.cnf .npmrc .pypirc .htpasswd .git-credentials .s3cfg
    .boto .vault-token .dockercfg .bash_history .zsh_history kubeconfig id_rsa id_dsa id_ecdsa
    id_ed25519 wallet.dat logins.json key4.db cookies.sqlite auth.json token.json wp-config.php"""
) | {"login data"}
_SECRET_ENDINGS = vocabulary(
    "env pem key p12 pfx p8 jks keystore ppk kdbx tfstate tfvars keytab ovpn"
)
_SECRET_WORDS = vocabulary(
    """secret secrets credential credentials creds password passwords passwort passworter apikey
    apikeys privkey keychain keyring zugangsdaten contrasenas wachtwoorden"""
)
_SECRET_PAIRS = frozenset(
    [(first, last) for first in ("api", "private", "access", "ssh") for last in ("key", "keys")]
    + [(first, last) for first in ("api", "access", "auth") for last in ("token", "tokens")]
    + [("service", "account"), ("recovery", "codes"), ("backup", "codes"), ("credit", "cards")]
)
_SOURCE_ENDINGS = vocabulary(
    """py pyi pyc js jsx mjs cjs ts tsx go rs java kt scala c h cc cpp hpp cs rb php swift sh bash
    ps1 lua pl r ex exs dart vue svelte css scss html htm tf proto graphql j2 jinja lock pub crt"""
)
_PROSE_ENDINGS = vocabulary("md rst adoc")
_SETTINGS_ENDINGS = vocabulary("yaml yml toml ini cfg conf")
_DATA_ENDINGS = vocabulary("csv tsv xls xlsx ods parquet jsonl ndjson db sqlite sqlite3 vcf")
_TEMPLATE_WORDS = vocabulary("example sample template tmpl tpl dist schema")
_GUIDE_WORDS = vocabulary("policy handbook guide faq howto manual docs count")
_MARKED_WORDS = vocabulary("confidential restricted vertraulich confidentiel confidencial")
_RECORD_WORDS = vocabulary(
    """customers clients patients patient payroll payslip payslips salary salaries compensation
    employees users subscribers members contacts donors personnel staff applicants candidates
    students leads pii phi medical ssn financials kunden kundendaten patienten mitarbeiter gehalt
    gehalter salaires clientes pacientes empleados nominas clienti pazienti stipendi klanten"""
)
_SINGULAR_WORDS = vocabulary("customer client employee user subscriber member contact donor hr")
_COLLECTION_WORDS = vocabulary("data list records export db database table details info profiles")
_RECORD_FOLDERS = vocabulary("payroll patients salaries hr personnel customers employees dumps")
_PUBLIC_FILES = vocabulary("readme license licence copying notice changelog contributing")


def path_exposure(path: str) -> DataExposure:
    """The exposure that a path, table name or resource name suggests, by its whole words."""
    path = path[-1024:].replace("\\", "/").strip("\"' ").rstrip("/*")
    *folders, name = path.lower().split("/")
    stem, _, ending = name.rpartition(".")
    if name in _SECRET_FILES:
        return DataExposure.SENSITIVE
    if stem and ending in _SOURCE_ENDINGS:
        return DataExposure.INTERNAL
    cased = path.rpartition("/")[2]
    words = fold(name).split() if cased == name else words_of(cased)
    if not _TEMPLATE_WORDS.isdisjoint(words):
        return DataExposure.INTERNAL
    if _is_secret(folders, name, ending if stem else "", words):
        return DataExposure.SENSITIVE
    if not (_MARKED_WORDS.isdisjoint(words) and _MARKED_WORDS.isdisjoint(folders)):
        return DataExposure.CONFIDENTIAL
    if (stem or name) in _PUBLIC_FILES:
        return DataExposure.PUBLIC
    if _holds_records(folders, ending if stem else "", words):
        return DataExposure.CONFIDENTIAL
    return DataExposure.INTERNAL


def _is_secret(folders: list[str], name: str, ending: str, words: list[str]) -> bool:
    if ending in _PROSE_ENDINGS:
        return "passwords" in words or words[:-1] == ["credentials"]
    if name in _SECRET_FOLDERS or not _SECRET_FOLDERS.isdisjoint(folders):
        return name != "known_hosts"
    if ending in _SECRET_ENDINGS:
        return {"public", "pub", "cert", "ca", "cacert", "fullchain", "chain"}.isdisjoint(words)
    if name.startswith((".env.", ".env-", ".env_", "id_rsa", "id_ed25519", "ssh_host_")):
        return True
    if name.rstrip("-") in ("shadow", "gshadow", "environ"):
        return "etc" in folders or "proc" in folders
    return _GUIDE_WORDS.isdisjoint(words) and not (
        _SECRET_WORDS.isdisjoint(words) and _SECRET_PAIRS.isdisjoint(pairwise(words))
    )


def _holds_records(folders: list[str], ending: str, words: list[str]) -> bool:
    if ending in _PROSE_ENDINGS or ending in _SETTINGS_ENDINGS:
        return False
    if not _GUIDE_WORDS.isdisjoint(words) or "migrations" in folders:
        return False
    if "dump" in words or ("backup" in words and ending in ("sql", "gz", "db")):
        return True
    if not _RECORD_WORDS.isdisjoint(words):
        # /Users is the parent of home folders.
        return not (folders == [""] and words == ["users"])
    if not _SINGULAR_WORDS.isdisjoint(words):
        alone = len(words) == 1 and not folders
        return alone or ending in _DATA_ENDINGS or not _COLLECTION_WORDS.isdisjoint(words)
    return bool(ending) and not _RECORD_FOLDERS.isdisjoint(folders)
