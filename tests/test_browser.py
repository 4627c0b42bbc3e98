"""The web page and Swagger UI, in Chromium."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from app.web import STATIC
from tests.support.api import ASYNC, EXAMPLE, SLOW, THREE, Api, ok
from tests.support.servers import Server

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(need):
    path = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """Fails on a request to another host, or a console error but for `page.expected` statuses."""
    context = browser.new_context()
    page, faults = context.new_page(), []
    page.expected = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda entry: entry.type == "error" and faults.append(entry.text))
    local = ("http://127.0.0.1:", "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    context.close()
    assert [
        f for f in faults if not any(f"status of {status}" in f for status in page.expected)
    ] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_pages_example_is_the_documented_one():
    assert (STATIC / "houses.csv").read_bytes() == EXAMPLE.read_bytes()


def test_from_an_upload_to_a_price(page, server, api):
    page.goto(server.url)
    page.get_by_label("Choose a file").set_input_files(EXAMPLE)
    expect(page.get_by_label("to predict").first).to_have_value("price")
    press(page, "Train")
    expect(page.get_by_role("heading", level=1)).to_contain_text("houses:")
    expect(page.locator("figure img")).to_have_count(6)

    page.get_by_label("size").fill("120.5")
    page.get_by_label("size").press("Enter")
    x = ok(api.http.get("/models/houses"))["example"] | {"size": 120.5}
    price = api.predict("houses", x)["predictions"][0]
    expect(page.locator(".price")).to_have_text(f"{price:,.0f}")
    expect(page.locator(".result")).to_contain_text("90% range")
    assert repr(price) in subprocess.check_output(
        page.locator(".curl").inner_text(), shell=True, text=True
    )

    with page.expect_download() as download:
        page.get_by_label("Choose a file to score").set_input_files(EXAMPLE)
    lines = download.value.path().read_text().splitlines()
    assert (len(lines), lines[0].split(",")[-3:]) == (241, ["prediction", "lower", "upper"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_pasting_shows_the_apis_own_error_and_then_trains(page, server):
    page.expected = [422]
    page.goto(server.url)
    page.get_by_label("Paste x and y").check()
    page.get_by_label("x: what").fill("80, 100, 120")
    page.get_by_label("y: what").fill("120000\nlots\n180000")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("y[1] is 'lots'")
    page.get_by_label("y: what").fill("$120,000\n$150,000\n$180,000\n")
    press(page, "Train")
    expect(page.locator(".equation")).to_have_text("y = 1500*x")


def test_names_stay_text(page, server, api):
    names = ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "$a_$ '"]
    model = api.train(
        x=[[n, n * n % 7, n % 3] for n in range(12)], y=list(range(12)), features=names
    )
    page.goto(f"{server.url}/#/models/{model['id']}")
    press(page, "Predict")
    for name in names:
        expect(page.locator(".drivers")).to_contain_text(name)
    assert model["id"] in subprocess.check_output(
        page.locator(".curl").inner_text(), shell=True, text=True
    )


def test_a_training_can_be_cancelled(page, server, api):
    blocker = ok(api.post(ASYNC, **SLOW), 202)
    api.job_in(blocker, "running")
    page.goto(server.url)
    press(page, "Use the example")
    expect(page.get_by_label("to predict").first).to_have_value("price")
    press(page, "Train")
    expect(page.locator(".job")).to_contain_text("Waiting")
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_contain_text("Cancelled")
    ok(api.http.delete(f"/jobs/{blocker['id']}"))


@pytest.fixture
def locked(tmp_path):
    with Server(tmp_path, api_key="secret") as server:
        server.http.headers["Authorization"] = "Bearer secret"
        yield server


def test_the_page_asks_for_the_key_and_rolls_back(page, locked):
    page.expected = [401]
    page.goto(f"{locked.url}/#/models")
    page.get_by_label("API key").fill("secret")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No models yet")).to_be_visible()
    for _ in range(2):
        Api(locked).train(name="house", **THREE)
    page.reload()
    press(page, "Roll back")
    expect(page.get_by_role("button", name="Promote")).to_be_visible()
    assert Api(locked).predict("house", 90)["model"] == "house:1"


def test_every_swagger_example_succeeds_in_order(page, locked):
    page.goto(f"{locked.url}/docs")
    page.locator("button.authorize").click()
    page.locator(".modal-ux input").fill("secret")
    page.locator(".modal-ux button.authorize").click()
    press(page, "Close")
    blocks = page.locator(".opblock").all()
    assert len(blocks) > 25
    for block in blocks:
        path = block.locator(".opblock-summary-path").get_attribute("data-path")
        if path.startswith("/jobs"):
            continue  # Its id comes from an earlier answer.
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        if path in ("/models/from-file", "/tables/columns"):
            block.locator("input[type=file]").set_input_files(EXAMPLE)
        block.get_by_role("button", name="Execute").click()
        status = block.locator(".live-responses-table tbody .response-col_status")
        expect(status, path).to_have_text(re.compile("^20[014]$"))
        block.locator(".opblock-summary-control").click()


def test_swagger_sends_a_list_as_repeated_fields(page, server):
    page.goto(f"{server.url}/docs")
    block = page.locator("#operations-Train-train_from_file")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    block.locator("input[type=file]").set_input_files(EXAMPLE)
    block.locator("tr[data-property-name=name] input[type=text]").fill("listed")
    features = block.locator("tr[data-property-name=features]")
    for index, name in enumerate(["size", "town"]):
        features.get_by_role("button", name="Add string item").click()
        features.locator("input[type=text]").nth(index).fill(name)
    expect(features.locator("input[type=text]").last).to_have_value("town")
    page.wait_for_timeout(1_000)  # Swagger UI takes in what was typed only after a pause.
    with page.expect_response("**/models/from-file") as answer:
        block.get_by_role("button", name="Execute").click()
    assert [each["name"] for each in answer.value.json()["features"]] == ["size", "town"]


def test_the_newest_of_many_versions_come_first(page, tmp_path):
    with Server(tmp_path, database="memory") as server:
        for _ in range(103):
            Api(server).train(name="m", **THREE, promote=False)
        page.goto(f"{server.url}/#/models")
        rows = page.locator("tbody tr")
        expect(rows).to_have_count(100)
        expect(rows.first).to_contain_text(re.compile("m:103.*Promote"))
        press(page, "Show more of the 103")
        expect(rows.nth(102)).to_contain_text(re.compile("m:1.*live"))
