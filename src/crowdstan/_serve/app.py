"""The routes. A labeler's are under ``/l/<token>``, and the owner's under ``/o/<token>``."""

import asyncio
import mimetypes
import secrets
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi import Path as InPath
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from crowdstan._files import csv_text
from crowdstan._html import render
from crowdstan._planning.planner import ledger_of, quietly_fitted
from crowdstan._report.previews import Previews
from crowdstan._results.state import state_of
from crowdstan._serve.dispatcher import AHEAD, Dispatcher
from crowdstan._serve.items import image_in
from crowdstan._serve.overview import Overview
from crowdstan._serve.store import Refused, Row
from crowdstan._votes.store import read_store

MOST_BYTES = 4096  # Of a request's body.
_LONGEST_WAIT = 5.0  # Seconds, for a labeler whose questions aren't ready.
_LOOK_EVERY = 0.01
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # The address is the secret.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LARGEST_ID = 2**62


class Asked(BaseModel):
    question: int = Field(ge=0, le=_LARGEST_ID)


class Answer(Asked):
    answer: str | None  # None is a skip.
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)


class Person(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    paused: bool = False


def build_app(dispatcher: Dispatcher, instructions: str, images: Path | None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.middleware("http")
    async def guard(
        request: Request, forward: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if "transfer-encoding" in request.headers:
            return JSONResponse({"detail": "Give the request's length."}, 411)
        if int(request.headers.get("content-length", 0)) > MOST_BYTES:
            return JSONResponse({"detail": f"A request holds at most {MOST_BYTES} bytes."}, 413)
        response = await forward(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.exception_handler(Refused)
    def refuse(request: Request, error: Refused) -> Response:
        if "text/html" in request.headers.get("accept", ""):
            return _page("refused.html", error.status, reason=str(error))
        return JSONResponse({"detail": str(error)}, error.status)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"detail": "; ".join(faults)}, 422)

    _add_labelers_routes(app, dispatcher, instructions, images)
    _add_owners_routes(app, dispatcher, images)
    return app


def _add_labelers_routes(
    app: FastAPI, dispatcher: Dispatcher, instructions: str, images: Path | None
) -> None:
    store = dispatcher.store
    quota = dispatcher.plan.per_labeler
    Labeler = Annotated[Row, Depends(store.labeler)]

    def state(labeler: Row) -> dict[str, Any]:
        """It holds no item's name, which could give gold away."""
        finished = labeler["id"] in dispatcher.finished
        queue, answered, last = store.queue(labeler["id"])
        if len(queue) < AHEAD:
            dispatcher.top_up(labeler)
        return {
            "questions": [
                {
                    "id": row["id"],
                    "asked": row["asked"],
                    "text": row["text"],
                    "image": bool(row["image"]),
                }
                for row in queue
            ],
            "classes": store.classes,
            "answered": answered,
            "quota": quota,
            "last": last,
            "done": not queue and (finished or answered >= (quota or answered + 1)),
        }

    @app.get("/l/{token}")
    def labelers_page(labeler: Labeler) -> Response:
        return _page("labeler.html", name=labeler["name"], instructions=instructions)

    @app.get("/l/{token}/questions")
    async def questions(labeler: Labeler) -> dict[str, Any]:
        deadline = time.monotonic() + _LONGEST_WAIT
        while True:
            rounds = dispatcher.rounds
            found = await run_in_threadpool(state, labeler)
            if found["questions"] or found["done"] or time.monotonic() > deadline:
                return found
            while rounds == dispatcher.rounds and time.monotonic() < deadline:
                await asyncio.sleep(_LOOK_EVERY)

    @app.post("/l/{token}/answer")
    def answer(labeler: Labeler, given: Answer) -> dict[str, Any]:
        dispatcher.answer(labeler, given.question, given.answer, given.seconds)
        return state(labeler)

    @app.post("/l/{token}/undo")
    def undo(labeler: Labeler, given: Asked) -> dict[str, Any]:
        dispatcher.undo(labeler, given.question)
        return state(labeler)

    @app.get("/l/{token}/image/{question}")
    def image(labeler: Labeler, question: Annotated[int, InPath(ge=0, le=_LARGEST_ID)]) -> Response:
        if (path := image_in(images, store.image(labeler["id"], question))) is None:
            raise Refused(404, "You weren't asked about such an image.")
        # Not a FileResponse, whose date and tag could tell gold items from the others.
        kind = mimetypes.guess_type(path)[0] or "image/webp"
        return Response(
            path.read_bytes(), media_type=kind, headers={"Cache-Control": "private, max-age=600"}
        )


def _add_owners_routes(app: FastAPI, dispatcher: Dispatcher, images: Path | None) -> None:
    store = dispatcher.store
    overview = Overview(dispatcher)

    def check(token: str) -> None:
        if not secrets.compare_digest(token.encode(), store.owner.encode()):
            raise Refused(404, "This link is wrong. Check that you copied all of it.")

    owner = APIRouter(prefix="/o/{token}", dependencies=[Depends(check)])

    @owner.get("")
    def owners_page() -> Response:
        return _page("owner.html")

    @owner.get("/status")
    def status() -> dict[str, Any]:
        return overview()

    @owner.post("/invite")
    def invite(person: Person) -> dict[str, Any]:
        return {"token": store.invite(person.name)["token"]}

    @owner.post("/pause")
    def pause(person: Person) -> dict[str, Any]:
        store.pause(person.name, person.paused)
        return {"paused": person.paused}

    @owner.get("/votes.csv")
    def votes() -> Response:
        table = read_store(store.path, "The store").frame
        unused = [
            name
            for name in ("question", "answer", "label")
            if len(table) and table[name].isna().all()
        ]
        text = csv_text(table.drop(columns=unused))
        return _download(text if text.isascii() else "\ufeff" + text, "votes.csv", "text/csv")

    @owner.get("/report.html")
    def report() -> Response:
        from crowdstan._report.page import report_html  # It imports Matplotlib.

        if not len(ledger_of(planner := dispatcher.snapshot())[1]):
            raise Refused(409, "There are no answers to report on yet.")
        fit = quietly_fitted(planner)
        shown = store.table("select name as item, text, image from items")
        previews = Previews(shown, fit.votes.items, images)
        return _download(report_html(state_of(fit), None, previews), "report.html", "text/html")

    app.include_router(owner)


def _page(template: str, status: int = 200, **values: str) -> Response:
    return HTMLResponse(render("crowdstan._serve", template, **values), status)


def _download(text: str, name: str, kind: str) -> Response:
    return Response(
        text, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
