"""The page as it is deployed: behind nginx under a path prefix, in a browser that WebDriver drives."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.servers import eventually, free_port
from tests.service.web.browser import DROP

NGINX = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    server {{
        listen 127.0.0.1:{port};
        location /tools/trees/ {{ proxy_pass {upstream}/; proxy_http_version 1.1; }}
        location / {{ return 404; }}
    }}
}}
"""


def program(name, folder="/usr/sbin"):
    return shutil.which(name) or shutil.which(name, path=folder) or pytest.skip(f"{name} is not installed")


@contextmanager
def proxy(folder, upstream):
    """The address under which nginx serves `upstream`."""
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually((folder / "nginx.pid").exists)
            yield f"http://127.0.0.1:{port}/tools/trees/"
        finally:
            process.terminate()


def firefox(downloads, width):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    for argument in ("--headless", f"--width={width}", "--height=900"):
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    driver = program("geckodriver", Path(__file__).parents[3] / ".geckodriver/bin")
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def chromium(downloads, width):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(argument)
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": width, "height": 844}})
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


class User:
    """Finds things by the words on the screen, and waits for each."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def _do(self, xpath, action):
        def attempt(driver):
            found = [each for each in driver.find_elements(By.XPATH, xpath) if each.is_displayed()]
            return found and [action(found[0])]

        wait = WebDriverWait(self.driver, 60, 0.05, ignored_exceptions=[WebDriverException])
        return wait.until(attempt, f"{xpath} is not on the page")[0]

    def read(self, words):
        """The text around some words, on a page that needs no sideways scrolling."""
        text = self._do(f'//main[not(@inert)]//*[contains(text(), "{words}")]', lambda found: found.text)
        assert self.driver.execute_script("return document.body.scrollWidth <= document.documentElement.clientWidth")
        return text

    def press(self, label):
        self._do(f'//*[self::button or self::a][. = "{label}"]', lambda found: found.click())

    def choose(self, label, option):
        self._do(f'//label[span = "{label}"]/select', lambda found: Select(found).select_by_visible_text(option))

    def type(self, label, *keys):
        self._do(f'//label[contains(., "{label}")]/input', lambda found: found.send_keys(*keys))

    def value(self, label):
        return self._do(f'//label[contains(., "{label}")]/input', lambda found: found.get_property("value"))

    def drop(self, name, content):
        self.driver.execute_script(f"({DROP})(arguments)", name, list(content))

    def download(self, label, pattern):
        self.press(label)
        return eventually(lambda: next((file for file in self.downloads.glob(pattern) if file.stat().st_size), None))
