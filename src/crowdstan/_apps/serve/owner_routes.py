"""The owner's page, its controls and its downloads."""

import secrets
from typing import Any

from fastapi import APIRouter, Depends, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from crowdstan._apps.serve.overview import Overview
from crowdstan._apps.serve.refused import WRONG_LINK, Refused
from crowdstan._apps.serve.results import audit_sheet
from crowdstan._apps.serve.site import Site
from crowdstan._reading.files.store import VOTES, votes_table
from crowdstan._support.files import csv_text
from crowdstan._support.html import render


class Person(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    paused: bool = False


def owner_routes(site: Site) -> APIRouter:
    people = site.people
    database = people.database
    overview = Overview(site)
    task = site.dispatcher.task

    def check(token: str) -> None:
        if not secrets.compare_digest(token.encode(), people.owner.encode()):
            raise Refused(404, WRONG_LINK)

    routes = APIRouter(prefix="/o/{token}", dependencies=[Depends(check)])

    @routes.get("")
    def page() -> Response:
        return HTMLResponse(render("crowdstan._apps.serve", "owner.html", task=task))

    @routes.get("/status")
    def status() -> dict[str, Any]:
        return overview()

    @routes.post("/invite")
    def invite(person: Person) -> dict[str, Any]:
        labeler, new = people.invite(person.name)
        return {"token": labeler["token"], "name": labeler["name"], "new": new}

    @routes.post("/pause")
    def pause(person: Person) -> dict[str, Any]:
        people.pause(person.name, person.paused)
        return {"paused": person.paused}

    @routes.post("/new-link")
    def new_link(person: Person) -> dict[str, Any]:
        return {"token": people.new_link(person.name)}

    @routes.post("/new-owner-link")
    def new_owner_link() -> dict[str, Any]:
        return {"token": people.new_owner_link()}

    @routes.get("/votes.csv")
    def votes() -> Response:
        store = database.snapshot()
        table = votes_table(store.table(VOTES), store.classes).infer_objects()
        replies = table.columns.intersection(["question", "answer", "label"])
        unused = [name for name in replies if len(table) and table[name].isna().all()]
        return _download(csv_text(table.drop(columns=unused), mark=True), "votes.csv")

    @routes.get("/gold.csv")
    def gold() -> Response:
        return _download(csv_text(database.snapshot().known_labels, mark=True), "gold.csv")

    @routes.get("/audit.csv")
    def audit() -> Response:
        return _download(
            csv_text(audit_sheet(database.snapshot(), site.dispatcher.plan), mark=True), "audit.csv"
        )

    @routes.get("/{name}")
    def fitted(name: str) -> Response:
        if name not in task.fitted_files:
            raise Refused(404, WRONG_LINK)
        return _download(overview.computed(task.fitted_files[name], site.images), name)

    return routes


def _download(text: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text, media_type=f"text/{name.partition('.')[2]}", headers=headers)
