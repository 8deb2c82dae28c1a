"""A project's policy: what a task must bring, and how its work is checked and reviewed."""

import re
from datetime import datetime
from functools import reduce
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from verdictd.protocol.identity import Actor
from verdictd.protocol.refusals import SEE_POLICY, Refused

_FAULTS_MAX = 20
_BRANCH = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")
_Guidance = Annotated[str, Meta(max_length=4000)]
_Filled = Annotated[str, Meta(pattern=r"\A[^\x00]*[^\s\x00][^\x00]*\Z", max_length=10_000)]
_VariableName = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table that a person types, so a mistyped key is refused by name."""


class Enforce(Table, frozen=True):
    accept_requires_evidence: bool = False
    draft_requires_artifact: Annotated[str, Meta(max_length=120, pattern=r"\{project\}")] | None = None


class Guidance(Table, frozen=True):
    draft: _Guidance = ""
    delegate: _Guidance = ""
    report: _Guidance = ""
    accept: _Guidance = ""


class ReviewPolicy(Table, frozen=True):
    reviewers: Annotated[tuple[_Filled, ...], Meta(min_length=1)] = ("auto",)
    setup: tuple[_Filled, ...] = ()
    checks: tuple[_Filled, ...] = ()
    junit: tuple[_Filled, ...] = ()
    services: tuple[_Filled, ...] = ()
    env: dict[_VariableName, Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]] = msgspec.field(default_factory=dict)
    network: bool = False
    copy: tuple[_Filled, ...] = ()
    keep: tuple[_Filled, ...] = ()
    protected: tuple[_Filled, ...] = ()
    known_failures: tuple[_Filled, ...] = ()
    max_returns: Annotated[int, Meta(ge=1, le=10)] = 2


_Amount = Annotated[float, Meta(gt=0, le=1e12)]


class Budget(Table, frozen=True):
    """For one task. Tokens and dollars count where the executor reports them."""

    runs: Annotated[int, Meta(ge=1)] = 6
    minutes: _Amount = 90.0
    tokens: _Amount | None = None
    usd: _Amount | None = None


class DailyBudget(Budget, frozen=True):
    runs: Annotated[int, Meta(ge=1)] = 30
    minutes: _Amount = 480.0


class DispatchPolicy(Table, frozen=True):
    executor: _Filled | None = None
    """Autopilot is off until this is set."""
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 1
    branch: Annotated[str, Meta(max_length=200)] = "verdictd/accepted"
    agent_tasks: bool = False
    per_task: Budget = Budget()
    per_day: DailyBudget = DailyBudget()

    def __post_init__(self) -> None:
        if not _BRANCH.fullmatch(self.branch) or re.search(r"\.\.|\.(lock)?(/|$)|^HEAD$|^refs/", self.branch):
            raise ValueError("`branch` must be the name of a git branch, such as verdictd/accepted")


class Policy(Table, frozen=True):
    schema_version: Literal[1] = msgspec.field(default=1, name="schemaVersion")
    name: Annotated[str, Meta(min_length=1, max_length=80)] = "Custom"
    description: Annotated[str, Meta(max_length=300)] = ""
    enforce: Enforce = Enforce()
    guidance: Guidance = Guidance()
    review: ReviewPolicy = msgspec.field(default_factory=ReviewPolicy)
    dispatch: DispatchPolicy = DispatchPolicy()


LENIENT = Policy(name="Lenient")


class PolicyInForce(Struct, frozen=True):
    policy: Policy
    source: Literal["project", "default", "lenient"]
    version: int
    """Counts the policies set in this journal; 0 is the built-in one."""
    set_by: Actor | None = None
    set_at: datetime | None = None


def parse_policy(document: dict[str, Any]) -> Policy:
    if faults := _faults(document, Policy, ()):
        raise Refused("invalid_argument", f"The policy was not saved: {'; '.join(faults[:_FAULTS_MAX])}.", SEE_POLICY)
    return msgspec.convert(document, Policy, strict=False)


def _faults(table: dict[str, Any], shape: type[Struct], keys: tuple[str, ...]) -> list[str]:
    """Tries each key by itself, since msgspec stops at the first fault."""
    inner, faults = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}, []
    for key, value in table.items():
        if isinstance(value, dict) and isinstance(kind := inner.get(key), type) and issubclass(kind, Table):
            faults += _faults(value, kind, (*keys, key))
            continue
        try:
            msgspec.convert(
                reduce(lambda part, name: {name: part}, reversed((*keys, key)), value), Policy, strict=False
            )
        except msgspec.ValidationError as error:
            faults.append(str(error))
    return faults
