"""Logs in, runs a notebook's first cell in JupyterLab, and follows its link to the dashboard.

usage: python3 -m support.hub.visit URL USER. It is a program, as only Debian's Python has Selenium.
"""

import sys

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from ..browser import start_chromium

# Bokeh gets these over its WebSocket.
PLOTS = "return window.Bokeh?.documents[0]?.roots().length"
# The notebook's own indicator says "idle" even before there is a kernel.
KERNEL_IS_IDLE = "//*[@id='jp-main-statusbar']//*[contains(text(), 'ipykernel) | Idle')]"


def visit(browser, url, user):
    wait = WebDriverWait(browser, 90, poll_frequency=0.2)

    def find(selector):
        return wait.until(lambda _: browser.find_element(By.CSS_SELECTOR, selector))

    browser.get(url)
    find("[name=username]").send_keys(user, Keys.ENTER)
    wait.until(lambda _: browser.find_elements(By.XPATH, KERNEL_IS_IDLE))
    wait.until(lambda _: not browser.find_elements(By.ID, "jupyterlab-splash"))
    find(".jp-Cell .cm-content").send_keys(Keys.CONTROL, Keys.ENTER)
    find(".jp-OutputArea a[href*='/status']").click()
    wait.until(lambda _: len(browser.window_handles) == 2)
    browser.switch_to.window(browser.window_handles[1])
    wait.until(lambda _: browser.execute_script(PLOTS))
    print(browser.current_url, browser.title)


if __name__ == "__main__":
    with start_chromium() as chromium:
        try:
            visit(chromium, *sys.argv[1:])
        except Exception:
            print(chromium.current_url, chromium.find_element(By.TAG_NAME, "body").text)
            raise
