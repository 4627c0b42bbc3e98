"""A model's report, and its predictions for one row and for a file."""

import csv
import io
import re
import subprocess

import matplotlib.image
import pandas as pd
import pytest

from tests.support.api import EXAMPLE
from tests.support.tables import as_csv, as_workbook


@pytest.fixture(scope="module")
def houses(api):
    return api.upload(EXAMPLE.read_bytes(), terms="auto")


def predicts(user):
    user.press("Predict")
    return user.sees(re.compile(".+"), ".price")[0]


def as_number(text):
    return float(re.sub(r"[^\d.]", "", text))


def curl(user):
    user.press("The same request, for a program")
    return subprocess.check_output(user.texts(".result pre")[0], shell=True, text=True)


def test_the_price_is_the_apis_and_never_of_other_inputs(user, api, houses):
    user.open(f"#/models/{houses['id']}")
    user.follow("Use this model")
    x = {"size": 120.5, "rooms": 4, "built": 1990, "garden": 80, "town": "Ashby", "garage": "no"}
    for name, value in x.items():
        (user.pick if isinstance(value, str) else user.fill)(name, str(value))
    price = api.predict(houses, x)["predictions"][0]
    assert predicts(user) == f"${round(price, -2):,.0f}"
    user.sees("90% range")
    assert repr(price) in curl(user)
    user.fill("size", "200")
    assert user.texts(".price") == []
    user.tab.key("Enter")
    price = api.predict(houses, x | {"size": 200})["predictions"][0]
    user.sees(f"${round(price, -2):,.0f}", ".price")


def test_a_blank_is_the_average_and_not_what_a_gap_means(user, api):
    sizes, garages = list(range(50, 110)), [None, "one", "two"] * 20
    prices = [
        size + {None: 0, "one": 90, "two": 120}[g] for size, g in zip(sizes, garages, strict=True)
    ]
    model = api.train(x={"size": sizes, "garage": garages}, y=prices)
    user.open(f"#/models/{model['id']}/predict")
    user.fill("size", "100")
    assert predicts(user) == "170"
    user.sees("garage: taken as average")
    assert user.texts(".result .bars li > :first-child") == ["size"]
    user.pick("garage", "(empty)")
    user.sees(re.compile("^100$"), ".price")


def test_a_percentage_and_a_quantile_say_what_they_are(user, api):
    rates = [1 + n / 10 for n in range(60)]
    content = as_csv(rate=[f"{r:.1f}%" for r in rates], price=[f"{100 * r:.0f} €" for r in rates])
    model = api.upload(content, loss="quantile", quantile=0.9)
    user.open(f"#/models/{model['id']}/predict")
    user.fill("rate (%)", "5.2")
    assert predicts(user) == "€520"
    user.sees("The price that 90% of such rows stay under", ".result")
    user.fill("rate (%)", "9%")
    assert predicts(user) == "€900"
    user.sees("outside its training range, 1% to 6.9%")


@pytest.mark.parametrize(
    ("sizes", "typed", "read"),
    [
        (["1000", "2000", "3000"], "1,500", 1_500),
        (["0,5", "1,5", "2,5"], "2.125", 2.125),
        (["0,5", "1,5", "2,5"], "2,125", 2.125),
        (["1.000,5", "2.000,5", "3.000,5"], "2.125", 2_125),
    ],
)
def test_a_number_that_reads_two_ways_is_read_to_fit_its_column(user, api, sizes, typed, read):
    y = [float(size.replace(".", "").replace(",", ".")) for size in sizes]
    model = api.train(x=sizes, y=y, features=["size"])
    user.open(f"#/models/{model['id']}/predict")
    user.fill("size", typed)
    assert as_number(predicts(user)) == read
    user.sees(f"size: read as {read}.")


def test_a_chance_is_held_against_always_giving_one_answer(user, api):
    model = api.train(x=list(range(40)), y=["no", "no", "yes", "no"] * 10, loss="logistic")
    user.open(f"#/models/{model['id']}")
    user.sees("Always answering no would be right 75% of the time.", ".headline")


def test_names_stay_text(user, api):
    names = ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "$a_$ '", "__proto__"]
    rows = [[n, n * n % 7, n % 3, n**3 % 5] for n in range(12)]
    model = api.train(x=rows, y=list(range(12)), features=names)
    user.open(f"#/models/{model['id']}")
    user.sees(names[0], ".bars")
    user.follow("Predict")
    for name in names:
        user.fill(name, "1")
    predicts(user)
    assert sorted(user.texts(".result .bars li > :first-child")) == sorted(names)
    assert model["id"] in curl(user)


def test_ames_by_hand_and_as_a_file(user, api, data, tmp_path):
    table = pd.read_csv(data / "real" / "ames_housing.csv", dtype=str, keep_default_na=False)
    model = api.upload(table.to_csv(index=False), target="SalePrice", terms="auto")
    user.open(f"#/models/{model['id']}/predict")
    user.fill("Overall Qual", "7")
    assert len(fields := user.texts(".inputs label > span")) == 9
    assert "Gr Liv Area" in fields
    user.fill("Find a column", "pool a")
    user.fill("Pool Area", "0")
    assert 150_000 < as_number(predicts(user)) < 200_000
    user.sees("77 blank columns")

    new = table[:300].copy()
    new.loc[5, "Neighborhood"], new.loc[9, "Year Built"] = "Atlantis", "19900"
    new.to_csv(path := tmp_path / "new.csv", index=False)
    user.choose(path, "Choose a file to predict")
    user.sees("299 of 300 rows have a prediction. 2 rows are flagged.")
    user.sees(re.compile(r"7\s+None\s+Neighborhood: Atlantis\s+11\s+[\d,]+\s+Year Built: 19900"))
    content = user.downloads("Download new-predicted.csv", "new-predicted.csv")
    lines = list(csv.DictReader(io.StringIO(content.decode())))
    assert [n for n, line in enumerate(lines) if not line["prediction"]] == [5]
    user.tick("Where a value is blank or new to the model, take the average")
    user.sees("300 of 300 rows")


def test_a_workbook_is_priced_a_sheet_at_a_time(user, api, tmp_path):
    model = api.train(x=[1990, 2000, 2010], y=[100, 200, 300], features=["year"])
    north, south = [["year", "город"], [1995, "Тверь"]], [["year", "n"], [2005, 1], [19900, 2]]
    (path := tmp_path / "both.xlsx").write_bytes(as_workbook(North=north, South=south))
    user.open(f"#/models/{model['id']}/predict")
    user.choose(path, "Choose a file to predict")
    user.sees("1 of 1 row of the sheet North")
    content = user.downloads("Download both-North-predicted.csv", "both-North-predicted.csv")
    assert content.decode().startswith("\ufeffyear,город,prediction")
    user.press("Use the sheet South")
    user.sees("2 of 2 rows of the sheet South have a prediction. 1 row is flagged.")
    user.sees("year: 19900")


def test_a_refused_file_has_its_remedy(user, api, tmp_path):
    model = api.train(x=["León", "Soria"] * 2, y=[1, 2, 1, 2], features=["town"])
    (path := tmp_path / "towns.csv").write_text("town\nLeón\nSoria\n", "cp1252")
    user.open(f"#/models/{model['id']}/predict")
    user.choose(path, "Choose a file to predict")
    user.press("Read it as Western European")
    user.sees("2 of 2 rows have a prediction. None is flagged.")


def test_every_screen_fits_a_phone(user, houses):
    user.tab.resize(360, 640)
    tabs = ("", "versions", "drift", "export", "predict")
    for path in ["", "#/models", *(f"#/models/{houses['id']}/{tab}" for tab in tabs)]:
        user.open(path)
        if not path:
            user.press("Use the example")
        user.sees(re.compile("."), ".card" if path else ".sheet")
        user.waits()
        assert user.tab.run("document.documentElement.scrollWidth") <= 360, path
    predicts(user)
    user.has_in_view(".price")


def test_from_the_example_to_a_price_by_keyboard(user):
    def reach(words):
        for _ in range(60):
            user.tab.key("Tab")
            own = "(it.labels?.[0] ?? it).innerText.trim()"
            if user.tab.run(f"((it) => {own})(document.activeElement)") == words:
                return
        raise AssertionError(f"Tab never reaches {words}")

    user.open()
    for words, awaited in [
        ("Use the example", "to predict"),
        ("Train", "on average"),
        ("Use this model", "One prediction"),
        ("size", "90% range"),
    ]:
        reach(words)
        user.tab.key("Enter")
        user.sees(awaited)


def brightness(page, selector):
    picture = page.locator(selector).first.screenshot()
    return matplotlib.image.imread(io.BytesIO(picture))[..., :3].mean()


def test_the_report_is_dark_with_the_system_but_prints_light(chromium_user, houses):
    user, page = chromium_user, chromium_user.tab.page
    user.open(f"#/models/{houses['id']}")
    user.sees("What each column does")
    user.waits()
    assert user.texts(".bars li > :first-child")[0] == "size"
    assert page.get_by_alt_text(re.compile(r"^The effect of \w+$")).count() == 6
    page.emulate_media(color_scheme="dark")
    assert max(brightness(page, each) for each in ("figure img", ".headline")) < 0.25
    page.emulate_media(media="print")
    assert min(brightness(page, each) for each in ("figure img", ".headline")) > 0.8
    assert page.locator("nav:visible, .actions:visible").count() == 0
