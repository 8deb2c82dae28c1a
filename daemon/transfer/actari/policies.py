"""Actari's policy file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.textfiles import read_document
from verdictd.protocol.policy import LENIENT, Enforce, Guidance, Policy
from verdictd.protocol.projects.registry import Project

_Document = dict[str, Any]
_KEYS = {"name": (), "description": (), "enforce": Enforce.__struct_fields__, "guidance": Guidance.__struct_fields__}


class _Workspace(Struct):
    body: _Document | None = None


class _File(Struct):
    default: _Document | None = None
    projects: dict[str, _Document | None] | None = None
    workspaces: dict[str, _Workspace] | None = None


def policies_in(path: Path, projects: Mapping[str, Project]) -> Iterator[tuple[str | None, Policy]]:
    if not path.exists():
        return
    try:
        file = msgspec.convert(read_document(path), _File)
    except msgspec.ValidationError as error:
        raise SetupError(f"{path}: {error}") from None
    if file.default:
        yield None, _policy(file.default, f"{path}, in `default`")
    for name, project in projects.items():
        if workspace_id := project.cloud_workspace_id:
            # For a project that is bound to a workspace, Actari ignores the local documents.
            body = (file.workspaces or {}).get(workspace_id, _Workspace()).body
            yield name, _policy(body, f"{path}, in `workspaces.{workspace_id}`") if body else LENIENT
        elif document := (file.projects or {}).get(name):
            yield name, _policy(document, f"{path}, in `projects.{name}`")


def _policy(document: _Document, where: str) -> Policy:
    """Actari ignores keys that it does not know, so they do not begin to count here."""
    known = {key: document[key] for key in _KEYS if document.get(key) is not None}
    for key, table in known.items():
        if isinstance(table, dict):
            known[key] = {name: table[name] for name in _KEYS[key] if table.get(name) is not None}
    try:
        return msgspec.convert(known, Policy)
    except msgspec.ValidationError as error:
        raise SetupError(f"{where}: {error}") from None
