"""The inspector and both widgets in Firefox. Playwright drives only its own build of it."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from programs import conda_prefix, search_path


@pytest.fixture
def firefox():
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("firefox is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = path
    options.add_argument("-headless")
    driver = shutil.which("geckodriver", path=search_path(conda_prefix("geckodriver")))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(30)
        yield browser


def test_a_chart_has_tooltips_and_a_table_sorts(firefox, background, tmp_path):
    (tmp_path / "t.csv").write_text("k,n\nZoe,1200\nadam,-5\n")
    _, url = background("inspect", "--no-browser", "--plugins=charts", f"--root={tmp_path}")
    wait = WebDriverWait(firefox, 30, ignored_exceptions=[StaleElementReferenceException])

    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def run(tool, **arguments):
        firefox.switch_to.default_content()
        find("a[href='#tools']").click()
        find(f"aside a[title={tool}]").click()
        wait.until(lambda _: find("article h2").text == tool)
        find("form.card .switcher button:last-child").click()
        find("form.card textarea").clear()
        find("form.card textarea").send_keys(json.dumps(arguments))
        find("form.card .primary").click()
        firefox.switch_to.frame(find("iframe[src]"))

    def tooltip(_):
        bar = find(".bars path")
        firefox.execute_script("arguments[0].scrollIntoView({ block: 'center' })", bar)
        webdriver.ActionChains(firefox).move_to_element(bar).move_by_offset(1, 1).perform()
        return find(".tip").text

    firefox.get(url)
    run("create_chart", path="t.csv", mark="bar", x="k", y="n")
    assert wait.until(tooltip) == "k: Zoe\nSum of n: 1,200"
    run("show_table", path="t.csv")
    find("#column-0").send_keys(Keys.ENTER)
    find("[aria-sort]")
    assert find("td").text == "adam"
    find("#column-0").click()
    find("[aria-sort=descending]")
    assert find("td").text == "Zoe"
