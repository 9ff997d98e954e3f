"""For the admin: uploads, training, jobs, evaluation and portraits."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from kgrec.background.board import Input, Job
from kgrec.errors import InputError
from kgrec.evaluation.holdout import Split
from kgrec.evaluation.results import Evaluation
from kgrec.jobs.report import IngestReport
from kgrec.portraits.results import Findings
from kgrec.server.guard import admin_only
from kgrec.server.questions import Condition, K, Text
from kgrec.server.replies import answers, collect_warnings, refusing_what_is_not_ready, reply
from kgrec.server.routes.common import Ws
from kgrec.server.uploads import as_uploaded, saved, upload_folder
from kgrec.workspace import Workspace
from kgrec_ingest.records import Refusal

router = APIRouter(tags=["work"], dependencies=[Depends(admin_only), Depends(refusing_what_is_not_ready)])

MAX_UPLOAD_BYTES = 256 * 2**20
FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": {"files": FILES}, "required": ["files"]}}}

Models = Annotated[tuple[Text, ...], Query(max_length=50, description="In place of the default")]
Background = Annotated[bool, Query(description="Leave it to the workers, and give the job's number")]
Portraits = Annotated[int | None, Query(ge=1, le=100, description="How many, in place of the proposed number")]
Number = Annotated[int, Path(ge=1, le=10**9)]


class Outcome(msgspec.Struct):
    summary: str
    job: int | None = None
    report: IngestReport | None = None


class JobState(msgspec.Struct):
    job: int
    state: str
    submitted: float  # seconds since 1970
    command: str
    arguments: list[str]
    progress: str
    result: str
    error: str


@router.post(
    "/api/ingest/{kind}",
    responses=answers(Outcome),
    max_body_size=MAX_UPLOAD_BYTES,
    openapi_extra={"requestBody": {"required": True, "content": FORM}},
)
async def ingest(
    request: Request,
    ws: Ws,
    kind: Input,
    column: Annotated[tuple[Condition, ...], Query(description="ROLE=NAME, such as user=reader")] = (),
    date_order: Literal["day-first", "month-first"] | None = None,
    replace: Annotated[bool, Query(description="Drop these groups' other members")] = False,
    background: Background = False,
) -> Response:
    """Upload files, and ingest them as `kgrec ingest` does."""
    options: dict[str, Any] = {} if kind == "documents" else {"columns": dict(one.split("=", 1) for one in column)}
    if kind == "events":
        options["date_order"] = date_order
    elif kind == "groups":
        options["replace"] = replace
    # The form is read here rather than by FastAPI, which would take in all of it before it asked whose token this is.
    async with request.form() as form:
        files = [file for file in form.getlist("files") if isinstance(file, UploadFile)]
        return reply(await run_in_threadpool(_ingest, ws, kind, files, options, background))


@router.post("/api/train", responses=answers(Outcome))
def train(ws: Ws, model: Models = (), background: Background = False) -> Response:
    """Train, and publish the snapshot to every reader."""
    return reply(_submitted(ws.background.train(*model)) if background else Outcome(str(ws.train(*model))))


@router.get("/api/jobs", responses=answers(list[JobState]))
def jobs(ws: Ws) -> Response:
    """The background jobs, with their progress and errors."""
    return reply([_state(ws, job) for job in ws.background.jobs()])


@router.get("/api/jobs/{job}", responses=answers(JobState))
def job(ws: Ws, job: Number) -> Response:
    """One of them."""
    return reply(_state(ws, ws.background.job(job)))


@router.post("/api/jobs/{job}/cancel", responses=answers(JobState))
def cancel(ws: Ws, job: Number) -> Response:
    """Stop a job that is waiting or running."""
    ws.background.cancel(job)
    return reply(_state(ws, ws.background.job(job)))


@router.get("/api/evaluation", responses=answers(Evaluation | None))
def last_evaluation(ws: Ws) -> Response:
    """The latest evaluation, wherever it was run; null if there has been none."""
    return reply(ws.last_evaluation())


@router.post("/api/evaluation", responses=answers(Evaluation))
def evaluate(ws: Ws, model: Models = (), split: Split = "time", k: K = 10) -> Response:
    """Test models on held-out events. It takes about twice as long as training them."""
    return reply(ws.evaluate(*model, split=split, k=k))


@router.get("/api/portraits", responses=answers(Findings))
def portraits(ws: Ws, k: Portraits = None) -> Response:
    """The readers' portraits. They name no user."""
    return reply(ws.portraits(k, keep=False).findings)


@router.post("/api/portraits", responses=answers(Findings))
def keep_portraits(ws: Ws, k: Portraits = None) -> Response:
    """The same, and from now on their ids stand for these portraits in a request for a list."""
    return reply(ws.portraits(k).findings)


def _ingest(ws: Workspace, kind: Input, files: list[UploadFile], options: dict[str, Any], background: bool) -> Outcome:
    def tidy(text: str) -> str:
        return as_uploaded(text, ws.folder)

    if not files:
        raise InputError("send one or more files, as multipart/form-data under the name 'files'")
    warned = collect_warnings()
    with upload_folder(ws.folder) as folder:
        paths = saved(files, folder)
        try:
            if background:
                return _submitted(ws.background.ingest(kind, *paths, **options))
            report = getattr(ws, f"ingest_{kind}")(*paths, **options)
        except InputError as error:
            raise InputError(tidy(str(error))) from error
    report.refusals = [Refusal(tidy(one.file), one.line, tidy(one.cause)) for one in report.refusals]
    report.notes = list(map(tidy, report.notes + warned))
    return Outcome(str(report), report=report)


def _submitted(job: int) -> Outcome:
    return Outcome(f"submitted as job {job}", job)


def _state(ws: Workspace, job: Job) -> JobState:
    error, *arguments = (as_uploaded(text, ws.folder) for text in (job.error, *job.request.arguments))
    progress = "" if job.ending else job.progress
    return JobState(job.id, job.state, job.submitted, job.request.command, arguments, progress, job.result, error)
