"""How sensitive a file, table or resource is likely to be, from its name alone."""

from __future__ import annotations

from itertools import pairwise

from driftguard._extract.data import entry, word_list
from driftguard._extract.sensitive.scan import letters_of, words_of
from driftguard_core import DataExposure

_SECRET_FOLDERS = word_list("sensitive", "paths.secret_folders")
_SECRET_FILES = word_list("sensitive", "paths.secret_files") | {"login data"}
_SECRET_ENDINGS = word_list("sensitive", "paths.secret_endings")
_SECRET_WORDS = word_list("sensitive", "paths.secret_words")
_SECRET_PAIRS = word_list("sensitive", "paths.secret_pairs")
_SOURCE_ENDINGS = word_list("sensitive", "paths.source_endings")
_PROSE_ENDINGS = word_list("sensitive", "paths.prose_endings")
_SETTINGS_ENDINGS = word_list("sensitive", "paths.settings_endings")
_DATA_ENDINGS = word_list("sensitive", "paths.data_endings")
_TEMPLATE_WORDS = word_list("sensitive", "paths.template_words")
_GUIDE_WORDS = word_list("sensitive", "paths.guide_words")
_MARKED_WORDS = word_list("sensitive", "paths.marked_words")
_RECORD_WORDS = word_list("sensitive", "paths.record_words")
_SINGULAR_WORDS = word_list("sensitive", "paths.singular_record_words")
_COLLECTION_WORDS = word_list("sensitive", "paths.collection_words")
_RECORD_FOLDERS = word_list("sensitive", "paths.record_folders")
_PUBLIC_FILES = word_list("sensitive", "paths.public_files")
_SECRET_FILE_PREFIXES = tuple(entry("sensitive", "paths.secret_file_prefixes").split())
_PUBLIC_KEY_WORDS = word_list("sensitive", "paths.public_key_words")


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
    words = letters_of(name).split() if cased == name else words_of(cased)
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
        return _PUBLIC_KEY_WORDS.isdisjoint(words)
    if name.startswith(_SECRET_FILE_PREFIXES):
        return True
    if name.rstrip("-") in ("shadow", "gshadow", "environ"):
        return "etc" in folders or "proc" in folders
    return _GUIDE_WORDS.isdisjoint(words) and not (
        _SECRET_WORDS.isdisjoint(words) and _SECRET_PAIRS.isdisjoint(map("_".join, pairwise(words)))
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
