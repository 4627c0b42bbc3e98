"""What a handler takes from its request."""

from typing import Annotated

from fastapi import Depends, Path, Request

from ..services.container import Services
from .call import Call


async def _call(request: Request) -> Call:
    call: Call = request.state.call
    return call


async def _services(request: Request) -> Services:
    services: Services = request.state.services
    return services


def example(value: str, description: str) -> object:
    return Path(description=description, openapi_examples={value: {"value": value}})


Incoming = Annotated[Call, Depends(_call)]
Use = Annotated[Services, Depends(_services)]
Id = Annotated[str, example("house", "name:version, or a bare name for its live version.")]
Name = Annotated[str, example("house", "The model's name.")]
