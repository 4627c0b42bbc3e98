"""The ASGI application: `uvicorn slopewise.main:app`, or `app.main:app` in a checkout."""

from .api.application import Application
from .settings import Settings

app = Application(Settings.load())
