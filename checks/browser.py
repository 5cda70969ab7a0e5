"""A headless Chromium that may reach only this machine."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Locator, Page, Route, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
SCREENSHOTS = ROOT / "runs" / "screenshots"
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
]


@contextmanager
def offline_page(faults: list[str]) -> Iterator[Page]:
    """A page whose errors, and whose attempts to reach the network, are added to `faults`."""

    def refuse(route: Route) -> None:
        faults.append(f"{page.url} asks for {route.request.url}")
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
        page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
        page.on("console", lambda m: m.type == "error" and faults.append(f"{page.url}: {m.text}"))
        yield page
        browser.close()


def settled(view: Locator) -> bytes:
    """A picture of `view`, once it has had time to draw."""
    view.scroll_into_view_if_needed()
    view.page.wait_for_timeout(4000)
    return view.screenshot()


def drag(view: Locator) -> None:
    """Pull the mouse across the middle of `view`."""
    box, mouse = view.bounding_box(), view.page.mouse
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 120, y + 30, steps=8)
    mouse.up()
