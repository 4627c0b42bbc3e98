"""The command line: `slopewise serve`, `train`, `predict`, `backup` and `restored`."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from . import __version__
from .core import progress
from .core.errors import SlopewiseError, counted
from .core.options import Unset, choices
from .logs import log_config
from .progress_bar import progress_bar
from .registry import restores
from .registry.backups import back_up
from .registry.database import Database
from .registry.document import Document
from .registry.names import parse_id
from .registry.repository import Origin, Repository
from .registry.verification import read_import
from .services.allocator import tune_memory
from .services.cores import use_threads
from .services.fitting import fit_files
from .services.prediction import Asked
from .services.recipes import Recipe, Template
from .services.releasing import release
from .services.requests import PREDICT_FILE, TRAIN_FILE, OptionSet
from .services.scratch import Scratch
from .services.workers import as_our_error
from .settings import LOOPBACK_NAMES, Settings

Command = Callable[..., None]
_DATABASE = click.option(
    "--database",
    metavar="URL",
    help="sqlite:///path, memory, or postgresql://...  [default: sqlite:///slopewise.db]",
)


@click.group()
@click.version_option(__version__, prog_name="slopewise")
def slopewise() -> None:
    """Train regression models, keep them in a registry, and serve their predictions."""


def _settings(**flags: Any) -> Settings:
    return Settings.load(**{name: value for name, value in flags.items() if value is not None})


@slopewise.command()
@click.option("--host", help="Any but a loopback address needs a key.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="[default: 8000]")
@_DATABASE
@click.option("--workers", type=int, help="Server processes.  [default: 1]")
def serve(**flags: Any) -> None:
    """Serve the API, Swagger UI and the web page.

    Each flag is also a variable, such as SLOPEWISE_PORT. SLOPEWISE_API_KEY sets the keys.
    """
    import uvicorn

    settings = _settings(**flags)
    if settings.auth == "on" and not (settings.has_keys or LOOPBACK_NAMES.fullmatch(settings.host)):
        raise SlopewiseError(
            f"Serving on {settings.host} needs a key. Set SLOPEWISE_API_KEY, or, behind a gateway "
            "of your own, SLOPEWISE_AUTH=off."
        )
    if settings.database == "memory" and settings.workers > 1:
        raise SlopewiseError("Workers cannot share a registry in memory. Use one, or a database.")
    # Fail now, in one line, and not in each worker.
    Database(settings.database).close()
    Scratch(settings.temp_dir).close()
    os.environ["SLOPEWISE_DATABASE"] = settings.database
    with ExitStack() as stack:
        if settings.workers > 1:
            scratch = stack.enter_context(closing(Scratch(settings.temp_dir)))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(scratch.folder)
        uvicorn.run(
            f"{__package__}.main:app",
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=log_config(
                "info" if settings.log_level == "debug" else settings.log_level, "uvicorn"
            ),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http=f"{__package__}.api.protocol:Connection",
            ws="none",
            # Longer than proxies keep an idle connection, or they may reuse one as it closes.
            timeout_keep_alive=75,
        )


def _flags_for(options: OptionSet) -> Callable[[Command], Command]:
    return partial(_with_flags, options)


def _with_flags(options: OptionSet, command: Command) -> Command:
    for name, field in reversed(options.fields.items()):
        flag, kinds = f"--{name.replace('_', '-')}", (field.type, *get_args(field.type))
        text, words = field.metadata["description"], choices(field.type)
        settings: dict[str, Any] = {}
        if name in options.lists:
            settings, text = {"multiple": True}, f"{text} Repeat for more."
        if bool in kinds and str not in kinds:
            # Both `--interactions` and `--interactions false` work.
            settings |= {"is_flag": False, "flag_value": "true", "metavar": "[true|false]"}
        elif str not in kinds:
            number = ["N"] * (int in kinds or float in kinds)
            settings["metavar"] = "|".join(number + words) or (
                {"na_values": "VALUE", "terms": "auto|TERM"}.get(name, "COLUMN")
            )
        if field.default not in (None, (), "") and not isinstance(field.default, Unset):
            text += f"  [default: {str(field.default).lower()}]"
        command = click.option(flag, name, help=text, **settings)(command)
    return command


def _values_of(options: OptionSet, flags: dict[str, Any]) -> dict[str, Any]:
    listed = {name: value if isinstance(value, tuple) else [value] for name, value in flags.items()}
    return options.from_text((name, value) for name, values in listed.items() for value in values)


@slopewise.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@_flags_for(TRAIN_FILE)
@_DATABASE
@click.option("--scheduler", metavar="ADDRESS", help="Run the passes on this Dask cluster.")
def train(files: list[Path], database: str | None, scheduler: str | None, **flags: Any) -> None:
    """Train on FILES as one table, store the model, and print it as JSON.

    Each is a CSV, TSV, JSON Lines, Parquet, Arrow or xlsx file, or a folder of them.

    \b
    Example:
      slopewise train examples/houses.csv --name houses --target price --terms auto
      slopewise train tonight.csv --like houses
    """
    settings, requested_at = _settings(database=database), time.time()
    values = _values_of(TRAIN_FILE, flags)
    recipe = None if "like" in values else Recipe.for_files(values)
    tune_memory()
    use_threads(settings.threads)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        repository = Repository(stack.enter_context(closing(Database(settings.database))))
        origin = Origin(requested_at, repository.latest_tick())
        if recipe is None:
            template = Template.of(repository.load(parse_id(values["like"])))
            recipe = Recipe.for_files(values, template)
        folder = stack.enter_context(closing(Scratch(settings.temp_dir))).folder
        runner = None
        if scheduler := scheduler or settings.scheduler:
            from .services.cluster import connect

            runner = stack.enter_context(connect(scheduler))
        table_limits = settings.table_limits(unpacked_bytes=sys.maxsize)
        paths = _expand(files)
        shared = os.path.commonpath([path.parent for path in paths])
        names = [str(path.relative_to(shared)) for path in paths]
        with progress_bar("Training") as report, progress.watching(report):
            draft = fit_files(paths, recipe, table_limits, folder, settings.limits, runner, names)
        model = release(repository, draft, origin, repository.load)
    click.echo(json.dumps(model, indent=2))
    for warning in (each for each in model["warnings"] if each["code"] == "not_promoted"):
        _tell(f"{model['id']} was held back. {warning['message']} Or train with --promote.")


@slopewise.command()
@click.argument("model")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .parquet or .arrow file.  [default: CSV, on standard output]",
)
@_flags_for(PREDICT_FILE)
@_DATABASE
def predict(
    model: str, files: list[Path], output: Path | None, database: str | None, **flags: Any
) -> None:
    """Write FILES as one table of any size, with the predictions of MODEL added.

    MODEL is an id in the registry, such as houses or houses:3, or an exported file.

    \b
    Example:
      slopewise predict houses examples/houses.csv --interval 0.9 -o priced.csv
    """
    from .services.file_prediction import PricedFile, form_of, replacing
    from .tables.formats.files import Opener

    settings, asked = _settings(database=database), Asked.of(_values_of(PREDICT_FILE, flags))
    form, document, paths = form_of(output), _document(model, settings), _expand(files)
    if output and output.exists() and any(map(output.samefile, paths)):
        raise SlopewiseError(f"{output} is also to be read. Give --output another name.")
    tune_memory()
    use_threads(settings.threads)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = stack.enter_context(closing(Scratch(settings.temp_dir))).folder
        written = stack.enter_context(replacing(output)) if output else sys.stdout.buffer
        # Rows and a bar cannot share a terminal.
        shown = False if not output and sys.stdout.isatty() else None
        stack.enter_context(progress.watching(stack.enter_context(progress_bar("Pricing", shown))))
        opener = Opener(asked.reading, settings.table_limits(unpacked_bytes=sys.maxsize), folder)
        table = opener.open(paths, document.model.design.names, has_target=False)
        (priced := PricedFile(document, table, asked, folder)).write(written, form)
    for warning in priced.warnings:
        _tell(f"Warning: {warning['message']}")


def _document(model: str, settings: Settings) -> Document:
    if (path := Path(model)).is_file() or path.suffix == ".json" or len(path.parts) > 1:
        return read_import(path.read_bytes(), settings.limits)
    file = settings.database.removeprefix("sqlite:///")
    if file != settings.database and not Path(file).exists():
        raise SlopewiseError(f"There is no file {model}, and no registry at {file}.")
    with closing(Database(settings.database)) as opened:
        return Repository(opened).load(parse_id(model))


def _tell(text: str) -> None:
    click.echo(_printable(text), err=True)


def _printable(text: str) -> str:
    """A cell could hold a terminal's control codes."""
    return "".join(each if each.isprintable() else " " for each in text)


@slopewise.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--database", metavar="URL", help="[default: sqlite:///slopewise.db]")
def backup(file: Path, database: str | None) -> None:
    """Copy a SQLite registry to FILE. The servers may go on writing to it.

    To restore, stop them and copy FILE over the registry.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    versions = back_up(_settings(database=database).database, file)
    click.echo(f"Backed up {counted(versions, 'version')} to {file}.")


@slopewise.command()
@_DATABASE
def restored(database: str | None) -> None:
    """Skip the version numbers that a restore may have lost.

    Run it after restoring a disk snapshot, or a backup that was made with release 0.1.0. A server
    notices other restores by itself.
    """
    with (
        closing(Database(_settings(database=database).database)) as opened,
        opened.write() as write,
    ):
        floor = restores.skip_ahead(write)
    click.echo(f"New versions will be numbered from {floor + 1}.")


def _expand(paths: list[Path]) -> list[Path]:
    """A folder stands for the files in it, without marks such as _SUCCESS and .crc."""
    files = []
    for path in paths:
        inside = sorted(each for each in path.rglob("*") if each.is_file())
        parts = [p for p in inside if not any(s[0] in "._" for s in p.relative_to(path).parts)]
        if not (parts or path.is_file()):
            raise SlopewiseError(f"{path} is neither a regular file nor a folder that holds one.")
        files += parts or [path]
    return [file.absolute() for file in files]


def run() -> None:
    try:
        slopewise(prog_name="slopewise", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Stopped. Nothing was stored.")
    except (SlopewiseError, MemoryError, OSError) as error:
        sys.exit(_printable(f"Error: {as_our_error(error) or error}"))
