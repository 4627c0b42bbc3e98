"""From a file or pasted values to a model."""

import re

import numpy as np
import pytest
import xlsxwriter

from app.web import STATIC
from tests.support.api import ASYNC, EXAMPLE, SLOW, new_name, ok
from tests.support.servers import eventually

HOUSES = EXAMPLE.read_text()
LINES = [f"{50 + 7 * n},{n % 4},{1_000 + 90 * n + n * n % 17}" for n in range(30)]


@pytest.fixture
def saved(tmp_path):
    """Writes a file, by default under a name that no model has."""

    def save(content, name=None, encoding="utf-8"):
        path = tmp_path / (name or f"{new_name()}.csv")
        path.write_text(content, encoding)
        return path

    return save


def table(*changed, header="size,rooms,price"):
    lines = dict(enumerate(LINES)) | dict(changed)
    return "\n".join([header, *lines.values()]) + "\n"


def starts_with(user, path):
    user.open()
    user.choose(path)
    user.sees(path.name)
    user.waits()


def stored(api, identity):
    model = ok(api.http.get(f"/models/{identity}"))
    return model | {"names": [feature["name"] for feature in model["features"]]}


def test_the_pages_example_is_the_documented_one():
    assert (STATIC / "houses.csv").read_bytes() == EXAMPLE.read_bytes()


def test_the_table_is_shown_as_read_and_trained_as_shown(user, api):
    user.open()
    user.press("Use the example")
    assert user.value("Column to predict") == "price"
    user.sees("Number, $", ".sheet th.target")
    user.sees("$420,400", ".sheet td.target")
    assert (user.value("id"), user.value("Type of size")) == (False, "Number")
    user.tick("garden")
    user.tick("id")
    user.pick("Type of rooms", "Category")
    user.fill("Name", new_name())
    user.has_in_view(".outcome")
    model = stored(api, user.trains())
    assert model["names"] == ["id", "town", "size", "rooms", "built", "garage"]
    assert (model["features"][3]["type"], model["options"]["terms"]) == ("category", "auto")
    user.has_in_view(".headline")
    user.sees(f"misses price by ${float(f'{model["validation"]["mae"]:.3g}'):,.0f} on average")


@pytest.mark.parametrize(
    ("name", "cells", "noticed", "loss"),
    [
        ("sold", ["yes", "no", "no"], "Yes or no", "logistic"),
        ("faults", [0, 2, 1, 0, 5], "A count", "poisson"),
        ("visits", list(range(100, 190)), "A number", "huber"),
    ],
)
def test_the_kind_of_target_is_noticed(user, api, saved, name, cells, noticed, loss):
    lines = (f"2024-{1 + n // 28:02}-{1 + n % 28:02},{cells[n % len(cells)]}" for n in range(90))
    starts_with(user, saved("\n".join([f"day,{name}", *lines])))
    assert (user.value("Predicts"), user.value("Forecast along")) == (noticed, "day")
    options = stored(api, user.trains())["options"]
    assert (options["loss"], options["order_by"]) == (loss, "day")
    user.sees("Forecasting later rows")


def test_a_corrected_file_trains_when_it_is_chosen_again(user, api, saved):
    path = saved(table((4, "78,0,lots")))
    starts_with(user, path)
    user.tick("rooms")
    user.press("Train")
    user.sees("on line 6 is 'lots', which is not a number. Correct it.", ".outcome")
    path.write_text(table((30, "300,1,4000")))
    user.choose(path, "Choose the file again")
    model = stored(api, user.trains())
    assert (model["rows"], model["names"]) == (31, ["size"])


def test_choices_outlast_a_correction_of_the_header(user, api, saved):
    path = saved(table((4, "-200,0,1400"), header="sise,roms,price"))
    starts_with(user, path)
    user.pick("Column to predict", "sise")
    user.tick("roms")
    user.press("How it is read")
    user.fill("Also missing", "-200\n")
    user.waits()
    path.write_text(table((4, "-200,0,1400")))
    user.choose(path)
    model = stored(api, user.trains())
    assert (model["target"], model["names"], model["rows"]) == ("size", ["price"], 29)


def test_train_reads_the_file_again_after_an_outage(user, link, saved):
    user.open()
    user.sees("Drop a spreadsheet")
    link.cut()
    user.choose(saved(table()))
    user.sees("The server cannot be reached.")
    link.is_cut = False
    user.trains()


def test_a_typed_name_goes_only_with_the_file_that_it_was_used_for(user, saved):
    starts_with(user, saved(table()))
    user.fill("Name", new_name())
    user.trains()
    user.follow("Train")
    user.choose(path := saved(table()))
    assert user.value("Name") == path.stem
    user.trains()
    user.follow("Train")
    user.fill("Name", "next")
    user.choose(saved(table()))
    assert user.value("Name") == "next"


def test_a_file_that_changed_on_disk_is_never_sent_in_part(user, api, saved):
    path = saved(table())
    starts_with(user, path)
    path.write_text(table((30, "300,1,4000"), (31, "310,2,4100")))
    user.press("Train")
    user.sees("has changed or moved since it was chosen")
    user.choose(path, "Choose the file again")
    assert stored(api, user.trains())["rows"] == 32


@pytest.mark.parametrize(
    ("content", "remedy", "rows"),
    [
        (table((30, "Total,,70000")), "Skip these rows", 30),
        (table((4, "78,0,ask")), "Take 'ask' as missing everywhere", 29),
        (table((4, "big,0,1400")), "Skip such cells", 30),
        (table((4, "big,0,1400")), "Leave out size", 30),
    ],
    ids=["total", "gap", "stray", "column"],
)
def test_a_refusals_remedy_is_a_button(user, api, saved, content, remedy, rows):
    starts_with(user, saved(content))
    user.press("Train")
    user.sees(remedy, ".outcome")
    assert not re.search("stray to|na_values|categorical", user.texts()[0])
    user.press(remedy, ".outcome")
    assert stored(api, user.sees(re.compile(r"\S+:1"), "h1")[0])["rows"] == rows


def test_what_reads_two_ways_is_asked_about(user, api, saved):
    lines = (f"0{1 + n % 9}/0{1 + n // 9}/2024;{n + 1},{250 + n * n}" for n in range(20))
    starts_with(user, saved("\n".join(["day;price", *lines])))
    user.press("Day first: 31/01")
    user.sees("2024-01-02", ".sheet")
    user.press("Comma: 1.234,5")
    user.sees("1.25", ".sheet")
    assert stored(api, user.trains())["features"][0]["max"] == "2024-03-02"


def test_choices_stay_when_the_reading_changes(user, api, saved):
    starts_with(user, saved(table(header="площадь,комнаты,цена"), encoding="cp1251"))
    user.press("Read it as Western European")
    user.tick("комнаты".encode("cp1251").decode("cp1252"))
    user.pick("Encoding", "Cyrillic")
    assert user.value("комнаты") is False
    user.pick("Decimal", "Comma: 1.234,5")
    assert stored(api, user.trains())["names"] == ["площадь"]

    user.follow("Train")
    user.choose(saved(table(header="größe,rooms,price")))
    assert stored(api, user.trains())["names"] == ["größe", "rooms"]


def test_settings_stay_when_others_change(user, saved):
    user.open()
    user.fill("Name", "mine")
    user.pick("Degree", "3")
    user.pick("Predicts", "A cost")
    user.tick("Paste x and y")
    user.tick("From a file")
    user.choose(saved(table()))
    user.sees("to predict", ".sheet")
    assert list(map(user.value, ["Name", "Degree", "Predicts"])) == ["mine", "3", "A cost"]


def test_a_sheet_is_picked_and_trained_at_once(user, link, api, saved, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / f"{new_name()}.xlsx") as book:
        for name, rows in (("North", 30), ("South", 20)):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["size", "rooms", "price"])
            for row, line in enumerate(LINES[:rows], 1):
                sheet.write_row(row, 0, map(int, line.split(",")))
    starts_with(user, path)
    user.tick("rooms")
    link.answering.clear()
    user.pick("Sheet", "South")
    user.press("Train")
    link.answering.set()
    model = stored(api, user.sees(re.compile(r"\S+:1"), "h1")[0])
    assert (model["rows"], model["names"]) == (20, ["size"])

    user.follow("Train")
    user.choose(saved(table()))
    assert stored(api, user.trains())["rows"] == 30


def test_files_of_different_names_give_different_models(user, saved):
    user.open()
    names = []
    for name in ["Москва.csv", "Казань.csv", "Köln 2024.csv", "a.2023.csv", "a.2024.csv.gz"]:
        user.choose(saved(table(), name))
        user.sees(name)
        names.append(user.value("Name"))
    assert names[2:] == ["koln-2024", "a.2023", "a.2024"]
    assert names[0] != names[1]
    assert all(re.fullmatch("model-[a-z0-9]+", name) for name in names[:2])


def pastes(user, x, y):
    user.open()
    user.tick("Paste x and y")
    user.fill("x: what you know", x)
    user.fill("y: what to predict", y)
    user.fill("Name", new_name())


@pytest.mark.parametrize(
    ("x", "y", "equation"),
    [
        ("1, 2,3, 4, 5", "2 4 6 8 10", "y = 2*x"),
        ("[80, 100, 120]", "$120,000, $150,000, $180,000", "y = 1500*x"),
        ("1,5; 2,5; 4", "3,\n5,\n8\n", "y = 2*x"),
        ("1,2,3\n4,5", "$1,000,$2,000,$3,000,$4,000,$5,000", "y = 1000*x"),
        ("size\n1\n2\n4", "price\n3\n6\n12", "price = 3*size"),
    ],
)
def test_pasted_values(user, x, y, equation):
    pastes(user, x, y)
    user.trains()
    user.sees(equation, "pre")


def test_pasted_lists_that_do_not_line_up_are_asked_about(user, api):
    pastes(user, "\n2\n3\n4\n5", "10\n20\nlots\n40\n")
    user.press("Train")
    user.sees("Point 1 has no x. Point 5 has no y.", "dialog")
    user.press("Leave out and train")
    user.sees("Value 3 of y is 'lots'")
    user.fill("y: what to predict", "10\n20\n30\n40\n")
    user.press("Train")
    model = stored(api, user.trains("Leave out and train"))
    assert (model["rows"], model["equation"]) == (3, "y = 10*x")


def test_cancelling_stores_nothing_though_the_upload_has_arrived(user, link, api, saved):
    starts_with(user, path := saved(table()))
    link.answering.clear()
    user.press("Train")
    eventually(lambda: b"POST /models/from-file" in link.sent)
    user.sees("Sending")
    user.press("Cancel")
    user.sees("Cancelled. Nothing was stored.")
    link.answering.set()
    api.upload(HOUSES)  # A training that was sent later has had its turn.
    assert api.http.get(f"/models/{path.stem}").status_code == 404
    assert user.trains() == f"{path.stem}:1"


def test_a_large_upload_shows_its_progress(user, link, saved):
    rows = np.random.default_rng(0).integers(1, 10**6, (40_000, 3)).astype(str)
    starts_with(user, saved("a,b,price\n" + "".join(",".join(row) + "\n" for row in rows) * 60))
    user.sees("This is judged by the start of the file.")
    link.bytes_a_second = 5e6
    user.press("Train")
    user.sees(re.compile("Sending: [2-8][0-9]%"))
    user.press("Cancel")
    user.sees("Cancelled")


@pytest.fixture
def blocker(api):
    """A training that keeps the next one waiting."""
    job = api.job_in(ok(api.post(ASYNC, **SLOW), 202), "running")
    yield lambda: api.http.delete(f"/jobs/{job['id']}")
    api.http.delete(f"/jobs/{job['id']}")


def long_table():
    return HOUSES + HOUSES.partition("\n")[2] * 130  # Too large to pass a training that runs.


def test_a_training_can_be_cancelled_while_it_waits(user, api, saved, blocker):
    starts_with(user, path := saved(long_table()))
    user.press("Train")
    user.sees("Waiting for its turn")
    user.press("Cancel")
    user.sees("Cancelled")
    assert api.http.get(f"/models/{path.stem}").status_code == 404


def test_a_training_is_followed_through_an_outage_a_visit_and_a_reload(user, link, saved, blocker):
    starts_with(user, path := saved(long_table()))
    user.press("Train")
    user.sees("Waiting for its turn")
    link.cut()
    user.sees("Waiting for the server")
    link.is_cut = False
    user.follow("Models")
    user.sees("Waiting for its turn")
    user.tab.go("about:blank")
    user.open("#/models")
    user.sees("Waiting for its turn")
    blocker()
    user.sees(f"{path.stem}:1 is ready.")


def test_a_warning_on_the_report_leads_back_to_its_remedy(user, api, saved):
    starts_with(user, saved(table((4, "-200,0,1400"), (9, "-200,1,1800"))))
    user.trains()
    user.press("Take '-200' as missing everywhere")
    assert user.value("Also missing") == "-200"
    user.sees("This will be a new version of it")
    assert stored(api, user.trains())["features"][0]["min"] == 50
