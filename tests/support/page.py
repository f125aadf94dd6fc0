from .waiting import until


class Page:
    """The status page, in a browser."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, daemon):
        self.browser.get_log("browser")
        self.browser.get(daemon.url)

    def texts(self, selector):
        """Of the visible matches, read in one step so that no refresh falls between them."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((node) => node.checkVisibility()).map((node) => node.textContent)"""
        return self.browser.execute_script(script, selector)

    def expect(self, selector, *texts):
        def shown():
            assert self.texts(selector) == list(texts)
            return True

        until(shown, what=selector)

    def is_on_first_screen(self, selector):
        script = """const box = document.querySelector(arguments[0]).getBoundingClientRect();
            return box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth"""
        return self.browser.execute_script(script, selector)

    def search(self, text):
        self.find("#search").clear()
        self.find("#search").send_keys(text)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)
