"""The pages of `failing.py`, and the browsers on PATH that show them."""

import shutil
import subprocess
import sys
from pathlib import Path

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def write_pages(folder):
    """Returns each page's path, by the name of its test."""
    command = [sys.executable, "-m", "pytest", "failing.py", "--rootdir=.", "-pno:cacheprovider"]
    command.append(f"--kube-report={folder}")
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    return {path.stem.partition("failing.py-")[2]: path for path in folder.glob("*.html")}


def launch(playwright, name, scheme="light"):
    """Playwright drives an ordinary Firefox through WebDriver BiDi, which can't change its colour scheme later."""
    path = shutil.which(name) or shutil.which(f"{name}-esr")
    assert path, f"{name} is not on PATH"
    if name == "chromium":
        return playwright.chromium.launch(executable_path=path, args=_QUIET)
    preferences = {"layout.css.prefers-color-scheme.content-override": int(scheme == "light")}
    return playwright.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=preferences)


def new_page(browser, scheme="light", height=850):
    colours = {"color_scheme": scheme} if browser.browser_type.name == "chromium" else {}
    return browser.new_page(viewport={"width": 1400, "height": height}, **colours)
