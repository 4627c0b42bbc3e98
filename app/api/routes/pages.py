"""The web page and its files."""

from fastapi import APIRouter
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from app.web import STATIC

router = APIRouter(include_in_schema=False)
static_files = StaticFiles(directory=STATIC)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers=_HEADERS)
