import pytest
from support.page import Page


@pytest.fixture(scope="module")
def page():
    from support.browser import start_chromium  # The sanitizer run has no Selenium.

    browser = start_chromium()
    yield Page(browser)
    browser.quit()
