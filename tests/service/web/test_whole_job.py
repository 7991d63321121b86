"""From a dropped workbook to predictions and a report: on Postgres, with a key, behind a proxy, in each browser."""

import io
import re
from urllib.parse import urljoin

import pandas as pd
import pytest
from selenium.webdriver.common.keys import Keys

from alphatree_service.api.routes.page import WEB
from tests.servers import Api, Server
from tests.service.web.deployed import User, chromium, firefox, proxy


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("deployed")
    with Server(folder, postgres.new_database(), api_keys="secret") as server, proxy(folder, server.url) as url:
        yield server, url


@pytest.fixture(scope="module")
def sheets():
    birds = pd.read_csv(WEB / "penguins.csv").dropna()
    birds.insert(0, "ring_id", [f"{i:05}" for i in range(len(birds))])
    return {"New": birds[::10].drop(columns="sex"), "Sexed": birds.drop(birds.index[::10])}


@pytest.mark.parametrize(("start", "width"), [(firefox, 1280), (chromium, 390)])
def test_a_workbook_becomes_predictions_and_a_report(deployed, sheets, tmp_path, start, width):
    (server, url), workbook = deployed, io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        for name, sheet in sheets.items():
            sheet.to_excel(writer, sheet_name=name, index=False)

    with start(tmp_path, width) as driver:
        driver.get(url)
        user = User(driver, tmp_path)
        user.type("Key", "secret", Keys.ENTER)
        user.read("Drop a table here")
        user.drop("birds.xlsx", workbook.getvalue())
        user.choose("Sheet of the workbook", "Sexed")
        user.read("birds.xlsx › Sexed")
        user.choose("Target", "sex")
        user.read("one of 2 classes")
        user.press("Hold out")
        user.read("are held out")
        user.press("Grow the tree")

        user.press("Score")
        user.read("Confusion")
        assert "<svg" in user.download("Download the report", "*.html").read_text()

        user.drop("birds.xlsx", workbook.getvalue())
        user.choose("Sheet of the workbook", "Sexed")
        user.read("grown on rows of this table")

        user.press("Use")
        model_id = re.search(f"{url}v1/models/(.+)/predict", user.read("curl '"))[1]
        assert "THEN sex = " in user.download("Download", "*.txt").read_text()
        user.press("Copy")
        user.read("Copied")
        user.type("Alias", Keys.CONTROL, "v")
        assert user.value("Alias").startswith(f"curl '{url}v1/models/{model_id}/predict'")

        user.drop("birds.xlsx", workbook.getvalue())
        answers = pd.read_csv(user.download("Download predictions", "birds predictions.csv"), dtype=str)

    assert list(answers["ring_id"]) == list(sheets["New"]["ring_id"])
    assert list(answers["prediction"]) == server.api.predict(model_id, sheets["New"].to_dict("records"))["predictions"]


def test_the_reference_stays_under_the_prefix(deployed):
    with Api(url := deployed[1]) as client:
        links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", client.get("docs").text)
        assert {client.get(urljoin(f"{url}docs", link)).status_code for link in links} == {200}
        server = client.get(description := urljoin(url, links[-1])).json()["servers"][0]
    assert urljoin(description, server["url"]) == url
