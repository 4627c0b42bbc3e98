"""What a handler takes from its request."""

from typing import Annotated

from fastapi import Depends, Path, Request
from starlette.types import Receive, Scope

from ..services.container import Services


class Call:
    """A request, with no more made of it than the busiest routes can afford."""

    __slots__ = ("headers", "receive", "scope", "services")

    def __init__(self, scope: Scope, receive: Receive, headers: dict[bytes, bytes]) -> None:
        self.scope, self.receive, self.headers = scope, receive, headers
        self.services: Services = scope["state"]["services"]

    def location(self, path: str) -> dict[str, str]:
        return {"Location": self.scope["root_path"] + path}


async def _call(request: Request) -> Call:
    return Call(request.scope, request.receive, dict(request.scope["headers"]))


async def _services(request: Request) -> Services:
    services: Services = request.state.services
    return services


def example(value: str, description: str) -> object:
    return Path(description=description, openapi_examples={value: {"value": value}})


Incoming = Annotated[Call, Depends(_call)]
Use = Annotated[Services, Depends(_services)]
Id = Annotated[str, example("house", "name:version, or a bare name for its live version.")]
Name = Annotated[str, example("house", "The model's name.")]
