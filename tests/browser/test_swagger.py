"""Swagger UI, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import EXAMPLE

expect.set_options(timeout=60_000)


@pytest.fixture
def page(chromium_user):
    return chromium_user.tab.page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def try_out(page, operation):
    block = page.locator(f"#operations-{operation}")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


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
    block = try_out(page, "Train-train_from_file")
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


def test_swagger_lists_the_words_that_an_option_takes(page, server):
    page.goto(f"{server.url}/docs")
    methods = try_out(page, "Predict-predict").locator("tr[data-param-name=interval_method] option")
    expect(methods).to_have_text(["--", "auto", "conformal", "prediction", "confidence"])
    seasons = try_out(page, "Train-train_from_file").locator("tr[data-property-name=seasonality]")
    expect(seasons.locator("option")).to_have_text(["--", "weekday", "month"])


@pytest.mark.parametrize("was_open", [False, True])
def test_the_example_of_predicting_fits_the_uploaded_model(page, server, was_open):
    page.goto(f"{server.url}/docs")
    predicting = was_open and try_out(page, "Predict-predict")
    block = try_out(page, "Train-train_from_file")
    content = b"age,make,price\n1,a,9\n2,b,8\n3,a,6\n5,b,4\n8,a,1\n"
    file = {"name": "cars.csv", "mimeType": "text/csv", "buffer": content}
    block.locator("input[type=file]").set_input_files(file)
    block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text("equation")
    predicting = predicting or try_out(page, "Predict-predict")
    expect(predicting.locator("textarea").first).to_have_value(re.compile('"make"'))
    with page.expect_response("**/predict") as answer:
        predicting.get_by_role("button", name="Execute").click()
    assert answer.value.json()["model"].startswith("houses:")
