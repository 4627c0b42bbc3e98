"""What a handler takes from its request."""

from typing import Annotated

from fastapi import Depends, Path, Request

from app.services.container import Services


def services_of(request: Request) -> Services:
    return request.scope["state"]["services"]  # type: ignore[no-any-return]


async def _services(request: Request) -> Services:
    return services_of(request)


def header(request: Request, name: bytes) -> bytes:
    return request.scope["header_map"].get(name, b"")  # type: ignore[no-any-return]


def location(request: Request, path: str) -> dict[str, str]:
    return {"Location": request.scope["root_path"] + path}


def example(value: str, description: str) -> object:
    return Path(description=description, openapi_examples={value: {"value": value}})


Use = Annotated[Services, Depends(_services)]
Id = Annotated[str, example("house", "name:version, or a bare name for its live version.")]
Name = Annotated[str, example("house", "The model's name.")]
