"""The site. A labeler's routes are under ``/l/<token>``, and the owner's under ``/o/<token>``."""

from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdstan._apps.serve.labeler_routes import labeler_routes
from crowdstan._apps.serve.owner_routes import owner_routes
from crowdstan._apps.serve.refused import WRONG_LINK, Refused
from crowdstan._apps.serve.site import Site
from crowdstan._support.html import render

MOST_BYTES = 4096  # Of a request's body.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # The address is the secret.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def build_app(site: Site) -> ASGIApp:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.exception_handler(Refused)
    def refuse(request: Request, error: Refused) -> Response:
        if "text/html" not in request.headers.get("accept", ""):
            return _refusal(str(error), error.status)
        page = render(
            "crowdstan._apps.serve", "refused.html", reason=str(error), status=error.status
        )
        return HTMLResponse(page, error.status)

    @app.exception_handler(HTTPException)
    def unknown(request: Request, error: HTTPException) -> Response:
        reason = WRONG_LINK if error.status_code == 404 else error.detail
        return refuse(request, Refused(error.status_code, reason))

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return _refusal("; ".join(faults), 422)

    @app.get("/l/{token}/")
    @app.get("/o/{token}/")
    def without_slash(token: str) -> Response:
        return RedirectResponse(f"../{quote(token)}")  # Relative, so that a proxy's prefix stays.

    app.include_router(labeler_routes(site))
    app.include_router(owner_routes(site))
    return _guarded(app, unquote(urlsplit(site.url or "").path))


def _refusal(reason: str, status: int) -> Response:
    """Marked as ours, since a page must send again whatever a proxy turns away."""
    return JSONResponse({"detail": reason, "refused": True}, status)


def _guarded(app: ASGIApp, prefix: str) -> ASGIApp:
    """Limit the size of requests, add the headers, and drop a prefix that a proxy left on."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return await app(scope, receive, send)
        given = Headers(scope=scope)
        handler = app
        if "transfer-encoding" in given:
            handler = _refusal("Give the request's length.", 411)
        elif int(given.get("content-length", 0)) > MOST_BYTES:
            handler = _refusal(f"A request holds at most {MOST_BYTES} bytes.", 413)
        if scope["path"].startswith(tuple(f"{prefix}/{part}/" for part in ("l", "o", "static"))):
            scope = {**scope, "path": scope["path"].removeprefix(prefix)}
        return await handler(scope, receive, send_with_headers)

    return guarded
