"""A labeler's page, and what it asks for."""

import asyncio
import hashlib
import json
import mimetypes
import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from crowdstan._apps.serve.database import Row
from crowdstan._apps.serve.dispatcher import AHEAD
from crowdstan._apps.serve.items import image_in
from crowdstan._apps.serve.refused import Refused
from crowdstan._apps.serve.site import Site
from crowdstan._support.html import render

_LONGEST_WAIT = 5.0  # Seconds, for a labeler whose questions aren't ready.
_LOOK_EVERY = 0.01
_LARGEST_ID = 2**62


class Asked(BaseModel):
    question: int = Field(ge=0, le=_LARGEST_ID)


class Answer(Asked):
    answer: str | None  # None is a skip.
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)


def labeler_routes(site: Site) -> APIRouter:
    routes = APIRouter(prefix="/l/{token}")
    dispatcher = site.dispatcher
    store = dispatcher.store
    quota = dispatcher.plan.per_labeler
    Labeler = Annotated[Row, Depends(site.people.with_token)]

    def state(labeler: Row, reading: int | None = None) -> dict[str, Any]:
        """It holds no name of an item or a system, which could give gold away or sway a vote."""
        finished = labeler["id"] in dispatcher.finished
        queue, answered, last = store.queue(labeler["id"], reading)
        finished |= quota is not None and answered >= quota
        if len(queue) < AHEAD and not finished:
            dispatcher.top_up(labeler, len(queue))
        return {
            "questions": list(map(_public, queue)),
            "instructions": site.instructions,
            "classes": store.classes,
            "answered": answered,
            "quota": quota,
            "last": last,
            "done": not queue and finished,
        }

    @routes.get("")
    def page(labeler: Labeler) -> Response:
        return HTMLResponse(render("crowdstan._apps.serve", "labeler.html", name=labeler["name"]))

    @routes.get("/questions")
    async def questions(
        labeler: Labeler, reading: Annotated[int | None, Query(ge=0, le=_LARGEST_ID)] = None
    ) -> dict[str, Any]:
        deadline = time.monotonic() + _LONGEST_WAIT
        while True:
            rounds = dispatcher.rounds
            found = await run_in_threadpool(state, labeler, reading)
            if found["questions"] or found["done"] or time.monotonic() > deadline:
                return found
            while rounds == dispatcher.rounds and time.monotonic() < deadline:
                await asyncio.sleep(_LOOK_EVERY)

    @routes.post("/answer")
    def answer(labeler: Labeler, given: Answer) -> dict[str, Any]:
        who = labeler["id"]
        dispatcher.apply(lambda: store.answer(who, given.question, given.answer, given.seconds))
        return state(labeler)

    @routes.post("/undo")
    def undo(labeler: Labeler, given: Asked) -> dict[str, Any]:
        dispatcher.apply(lambda: store.undo(labeler["id"], given.question))
        return state(labeler)

    @routes.get("/image/{question}")
    def image(
        labeler: Labeler, question: Annotated[int, Path(ge=0, le=_LARGEST_ID)], place: int = 0
    ) -> Response:
        shown = store.shown(labeler["id"], question)
        row = shown and dict(enumerate(_parts(shown))).get(place)
        path = row and image_in(site.images, row["image"])
        if not row or not path:
            raise Refused(404, "You weren't asked about such an image.")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != row["digest"]:
            raise Refused(404, "That image has changed since the server was started.")
        # Not a FileResponse, whose date and tag could tell gold items from the others.
        kind = mimetypes.guess_type(path)[0] or "image/webp"
        return Response(content, media_type=kind, headers={"Cache-Control": "private, max-age=600"})

    return routes


def _parts(question: Row) -> list[Any]:
    """The item, and then any sides in the order in which they are shown."""
    sides = json.loads(question["sides"])["sides"] if question["sides"] else []
    return [question, *sides[:: -1 if question["swapped"] else 1]]


def _public(question: Row) -> dict[str, Any]:
    item, *sides = ({"text": own["text"], "image": bool(own["image"])} for own in _parts(question))
    return {"id": question["id"], "asked": question["asked"], **item, "sides": sides}
