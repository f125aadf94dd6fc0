"""Logs in to JupyterLab, and does there what a user would.

usage: python3 -m support.hub.visit SCENE URL [USER]. It is a program, as only Debian's Python has
Selenium.
"""

import sys

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from ..browser import start_chromium

# Bokeh gets these over its WebSocket.
PLOTS = "return window.Bokeh?.documents[0]?.roots().length"
PLOTTED = """return [...Bokeh.documents[0]._all_models.values()]
    .filter(each => each.type == "ColumnDataSource").map(each => each.get_length()).join()"""
# The notebook's own indicator says "idle" even before there is a kernel.
KERNEL_IS_IDLE = "//*[@id='jp-main-statusbar']//*[contains(text(), 'ipykernel) | Idle')]"
CLUSTER = ".dask-ClusterListingItem"


class Visitor:
    def __init__(self, browser, url, user=None):
        self.browser = browser
        self.wait = WebDriverWait(browser, 120, 0.2, [StaleElementReferenceException]).until
        browser.get(url)
        if user:
            self.find("[name=username]").send_keys(user, Keys.ENTER)

    def _await_jupyterlab(self):
        self.find("#jp-main-statusbar")
        self.wait(lambda _: not self.browser.find_elements(By.ID, "jupyterlab-splash"))

    def find(self, selector):
        return self.wait(lambda _: self.browser.find_element(By.CSS_SELECTOR, selector))

    def dashboard(self):
        """Runs the notebook's first cell, and follows its link."""
        browser = self.browser
        self._await_jupyterlab()
        self.wait(lambda _: browser.find_elements(By.XPATH, KERNEL_IS_IDLE))
        self.find(".jp-Cell .cm-content").send_keys(Keys.CONTROL, Keys.ENTER)
        self.find(".jp-OutputArea a[href*='/status']").click()
        self.wait(lambda _: len(browser.window_handles) == 2)
        browser.switch_to.window(browser.window_handles[1])
        self.wait(lambda _: browser.execute_script(PLOTS))
        print(browser.current_url, browser.title)

    def plots(self):
        """Sees a plot move, follows a link to another page, and prints its scripts' origin."""
        browser = self.browser
        self.wait(lambda _: browser.execute_script(PLOTS))
        self.find(".navbar a[href*='system']").click()
        self.wait(lambda _: "System" in browser.title and browser.execute_script(PLOTS))
        first = browser.execute_script(PLOTTED)
        self.wait(lambda _: browser.execute_script(PLOTTED) != first)
        print(browser.current_url, browser.execute_script("return window.origin"))

    def sidebar_of_gateway(self):
        """The sidebar never awaits GatewayCluster.adapt(), so that reaches no server."""
        self.sidebar(adapts=False)

    def sidebar(self, adapts=True):
        self._await_jupyterlab()
        self.find("[data-id=dask-dashboard-launcher]").click()
        self.find("[title='Start New Dask Cluster']").click()
        self._await_cluster("Number of Workers: 0")
        self._scale(workers=1)
        print(self._await_cluster("Number of Workers: 1"))
        if adapts:
            self._scale(minimum=0, maximum=2)
            self._await_cluster("Number of Workers: 0", "Maximum Workers: 2")
        self.find(f"{CLUSTER}-stop").click()
        self.wait(lambda _: not self.browser.find_elements(By.CSS_SELECTOR, CLUSTER))

    def _await_cluster(self, *lines):
        def shown(_):
            text = self.find(CLUSTER).text
            return all(line in text for line in lines) and text

        return self.wait(shown)

    def _scale(self, **values):
        self.find(f"{CLUSTER}-scale").click()
        if "workers" not in values:
            self.find(".dask-ScalingCheckbox").click()
        self.find(".dask-ScalingInput")
        fields = self.browser.find_elements(By.CSS_SELECTOR, ".dask-ScalingInput")
        for name, field in zip(("workers", "minimum", "maximum"), fields, strict=True):
            if name in values:
                field.send_keys(Keys.CONTROL, "a", Keys.NULL, str(values[name]))
        self.find(".jp-Dialog .jp-mod-accept").click()


if __name__ == "__main__":
    with start_chromium() as chromium:
        try:
            getattr(Visitor(chromium, *sys.argv[2:]), sys.argv[1])()
        except Exception:
            print(chromium.current_url, chromium.find_element(By.TAG_NAME, "body").text)
            raise
