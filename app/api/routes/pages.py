"""The web page, Swagger UI, and their files. Neither needs the internet."""

from html import escape

from fastapi import APIRouter, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from ...web import STATIC
from ..context import Incoming


class _FreshFiles(StaticFiles):
    """After an upgrade, a browser must not mix scripts from its cache with new ones."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


router = APIRouter(include_in_schema=False)
FILES = {
    "/static": _FreshFiles(directory=STATIC),
    "/static-docs": StaticFiles(packages=[("fastapi_offline", "static")]),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers=_HEADERS)


@router.get("/docs")
async def swagger_ui(call: Incoming) -> HTMLResponse:
    root = call.scope["root_path"]
    standard = get_swagger_ui_html(
        title="Slopewise API",
        openapi_url=f"{root}/openapi.json",
        swagger_js_url=f"{root}/static-docs/swagger-ui-bundle.js",
        swagger_css_url=f"{root}/static-docs/swagger-ui.css",
        swagger_favicon_url=f"{root}/static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    script = f'<script src="{escape(root)}/static/swagger.js"></script></body>'
    return HTMLResponse(bytes(standard.body).replace(b"</body>", script.encode()))
