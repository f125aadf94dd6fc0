"""The JSON that the daemon answers with."""

from typing import Literal, TypedDict

BlockState = Literal["pending", "running", "succeeded", "failed", "cancelled"]
DeleteReason = Literal["SchedulerClosed", "ProgramEnded"]


class Counts(TypedDict):
    pending: int
    running: int
    terminating: int


class Shortfall(TypedDict):
    reason: str
    workers: int
    message: str


class Failure(TypedDict):
    name: str
    reason: str
    exitCode: int | None
    message: str
    time: str


class Holder(TypedDict):
    caller: str
    silentSeconds: int


class Leaver(TypedDict):
    name: str
    reason: str
    deadline: str | None
    due: bool


class _EndedDetail(TypedDict, total=False):
    detail: str


class Ended(_EndedDetail):
    # Deleted, SchedulerClosed, SchedulerFailed, ProgramEnded, Expired, Idle, Revoked or
    # SecretRefused.
    reason: str
    time: str | None


class PoolGoal(TypedDict):
    minimum: int
    maximum: int | None


class SchedulerStatus(TypedDict):
    state: Literal["waiting", "pending", "running", "ended"]
    kind: str | None
    address: str | None
    pod: str | None
    reason: str | None
    message: str | None


class GatewayRoute(TypedDict):
    address: str | None
    serverName: str
    dashboard: str


class _GatewayPart(TypedDict, total=False):
    gateway: GatewayRoute


class Credentials(_GatewayPart):
    address: str
    certificate: str
    key: str


class Variant(TypedDict):
    name: str
    max: int
    workers: int
    reason: str | None
    message: str | None


class Spare(TypedDict):
    wanted: int
    placed: int
    waiting: int
    reason: str | None
    message: str | None


class Demand(TypedDict):
    figure: float | None
    ageSeconds: float | None
    target: int | None
    reason: str | None
    message: str | None


class Timings(TypedDict):
    startSeconds: float | None
    tasks: dict[str, float]


class _RareFields(TypedDict, total=False):
    spare: Spare
    demand: Demand
    endDetail: str
    parameters: dict[str, str | float | bool]
    busyTerminating: int
    belowShare: int
    failedBlocks: int
    stuckTerminating: int


class PoolStatus(_RareFields):
    name: str
    namespace: str
    mode: Literal["replicas", "blocks"]
    target: int
    min: int
    max: int
    busy: int
    held: bool
    failing: bool
    ttlSeconds: int
    workers: Counts
    shortfall: list[Shortfall]
    failures: list[Failure]
    problem: str | None
    holder: Holder | None
    leaving: list[Leaver]
    queuedToLeave: int
    variants: list[Variant]
    profile: str | None
    owner: str | None
    expireAfterSeconds: int | None
    created: str | None
    idleSeconds: int | None
    idleTimeoutSeconds: int | None
    deleting: bool
    endReason: str | None
    share: int | None
    goal: PoolGoal | None
    scheduler: SchedulerStatus | None


class Parameter(TypedDict):
    type: Literal["string", "integer", "number", "boolean", "quantity", "address", "env"]
    description: str
    required: bool
    default: str | float | bool | dict[str, str] | None
    defaultFrom: str | None
    min: str | float | None
    max: str | float | None
    pattern: str | None
    choices: list[str | float]
    choiceDescriptions: dict[str, str]
    allowed: str


class _RareProfileFields(TypedDict, total=False):
    spare: Spare


class Profile(_RareProfileFields):
    name: str
    description: str
    mode: Literal["replicas", "blocks"]
    max: int
    expireAfterSeconds: int
    idleTimeoutSeconds: int | None
    schedulerKind: str | None
    parameters: dict[str, Parameter]


class Usage(TypedDict):
    owner: str
    profile: str | None
    podHours: float
    cpuHours: float
    memoryGiBHours: float
    gpuHours: float


class ScaleReply(PoolStatus, total=False):
    requested: int
    superseded: bool


class ScaleDownReply(ScaleReply):
    removed: list[str]
    unknown: list[str]
    ambiguous: list[str]


class DrainReply(PoolStatus):
    draining: list[str]
    unknown: list[str]
    ambiguous: list[str]


class _RareMarks(TypedDict, total=False):
    stuckTerminating: bool


class Worker(_RareMarks):
    name: str
    pool: str
    state: Literal["pending", "running", "terminating", "succeeded", "failed"]
    ip: str | None
    node: str | None
    ready: bool
    busy: bool
    outdated: bool
    reason: str | None
    message: str | None
    exitCode: int | None
    variant: str | None
    created: str


class PodSize(TypedDict):
    cpu: float | None
    memory: int | None


class TemplateOffer(PodSize):
    limits: PodSize
    options: dict[str, str]


class Block(TypedDict):
    id: str
    state: BlockState
    exitCode: int | None
    reason: str | None
    code: str | None
    pod: str
