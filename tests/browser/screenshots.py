"""Pictures of three pages in each browser, light and dark, and the manual's: python -m tests.browser.screenshots DIR"""

import sys
from itertools import product
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.browsers import launch, new_page, write_pages

OPERATOR = "test_a_new_image_is_listed"


def main(folder):
    pages = write_pages(folder)
    with sync_playwright() as playwright:
        for name, scheme in product(("chromium", "firefox"), ("light", "dark")):
            with launch(playwright, name, scheme) as browser:
                page = new_page(browser, scheme)
                for test in (OPERATOR, "test_sweep", "test_large"):
                    page.goto(pages[test].as_uri())
                    page.screenshot(path=folder / f"{test}-{name}-{scheme}.png")
        with launch(playwright, "chromium") as browser:
            page = new_page(browser, height=700)
            page.goto(pages[OPERATOR].as_uri())
            page.screenshot(path=folder / "timeline.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
