"""The ASGI application: `uvicorn app.main:app`."""

from app.api.application import create_app
from app.settings import Settings

app = create_app(Settings.load())
