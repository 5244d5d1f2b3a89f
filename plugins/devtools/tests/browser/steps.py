"""What a user does in the inspector."""

from playwright.sync_api import expect


def choose(page, name, view="Tools"):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    page.locator("aside").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def field(page, name):
    return page.locator(f'[name="{name}"]')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def result(page):
    return page.get_by_role("region", name="Result")
