"""Streams a multipart form: its file goes straight to disk, where another process can read it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from python_multipart.exceptions import FileError, FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from ..core.errors import InvalidInputError, UnavailableError
from .bodies import chunks
from .call import Call

_USAGE = "Send a multipart form with one file in the field 'file', as curl -F file=@table.csv does."


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    fields: list[tuple[str, str]]

    def digest(self) -> str:
        """The same for a form that is sent again, although its boundary differs."""
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(repr(sorted(self.fields, key=lambda field: field[0])).encode())
        return digest.hexdigest()


async def read_upload(call: Call) -> Upload:
    services, workspace = call.services, call.workspace
    kind, parameters = parse_options_header(call.headers.get(b"content-type", b""))
    if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
        raise InvalidInputError(f"The body is not a multipart form. {_USAGE}")
    fields: list[Field] = []
    paths: list[Path] = []
    names: list[str] = []
    ended: list[bool] = []
    size = in_memory = 0

    def on_field(field: Field) -> None:
        nonlocal in_memory
        fields.append(field)
        in_memory += len(field.field_name or b"") + len(field.value or b"")
        workspace.hold(services.memory, in_memory)

    def on_file(file: File) -> None:
        if file.field_name != b"file" or paths:
            raise InvalidInputError(f"The form has a file too many, or in another field. {_USAGE}")
        if file.in_memory:
            file.flush_to_disk()
        paths.append(Path(os.fsdecode(file.actual_file_name or b"")))
        names.append(PureWindowsPath((file.file_name or b"").decode(errors="replace")).name)
        file.file_object.flush()

    config = {
        "UPLOAD_DIR": str(workspace.folder),
        "UPLOAD_DELETE_TMP": False,
        "MAX_MEMORY_FILE_SIZE": 0,
        "MAX_FIELDS": 5_000,
        "MAX_FIELD_SIZE": 4_096,
    }
    try:
        parser = FormParser(
            "multipart/form-data",
            on_field,
            on_file,
            lambda: ended.append(True),
            parameters[b"boundary"],
            config=config,
        )
        async for chunk in chunks(call, services.settings.max_upload_bytes):
            workspace.hold(services.disk, size := size + len(chunk))
            parser.write(chunk)
        pairs = [((f.field_name or b"").decode(), (f.value or b"").decode()) for f in fields]
    except FileError:
        raise UnavailableError("The server cannot write to its disk.", "disk_full") from None
    except FormParserError, UnicodeDecodeError:
        raise InvalidInputError(
            f"The form is malformed, or a field is too long. {_USAGE}"
        ) from None
    if not (ended and paths):
        raise InvalidInputError(f"The form has no file, or is cut short. {_USAGE}")
    return Upload(paths[0], names[0], pairs)
