"""Open every page of the built site at a phone's width, and try its search and a 3D view."""

import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urldefrag

from browser import ROOT, SCREENSHOTS, drag, offline_page, settled

SITE = ROOT / "_docs"
PICTURED = ["index", "course", "reference/speed", "tutorials/las_file", "01_geometry/chamfer"]
FACTS = """() => ({
    links: [...document.querySelectorAll("a[href]")].map(a => a.href),
    ids: [...document.querySelectorAll("[id]")].map(e => e.id),
    overflow: document.documentElement.scrollWidth - innerWidth,
    undrawn: [...document.querySelectorAll(".math")].filter(e => !e.querySelector(".katex")).length,
})"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE))
threading.Thread(target=server.serve_forever, daemon=True).start()
home, faults, facts = f"http://127.0.0.1:{server.server_port}/", [], {}
names = sorted(path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html"))

with offline_page(faults) as page:
    page.goto(home)
    before = settled(view := page.locator("iframe").first)
    page.screenshot(path=SCREENSHOTS / "landing.png")
    drag(view)
    if len(before) < 10_000 or settled(view) == before:  # A blank picture is a small file.
        faults.append("The landing page's shape does not draw, or does not turn.")
    page.locator("#quarto-search input").fill("Sinkhorn")
    page.locator(".search-result-link").first.wait_for()
    page.screenshot(path=SCREENSHOTS / "search.png")

    page.set_viewport_size({"width": 390, "height": 844})
    for name in (name for name in names if not name.startswith(("assets", "site_libs"))):
        page.goto(home + name)
        facts[name] = page.evaluate(FACTS)
        faults += [f"{name}: {key}" for key in ("overflow", "undrawn") if facts[name][key] > 0]
        if (stem := name.removesuffix(".html")) in PICTURED:
            page.wait_for_timeout(3000)
            page.screenshot(path=SCREENSHOTS / f"phone/{stem}.png", full_page=True)

for name, found in facts.items():
    for link in {link for link in found["links"] if link.startswith(home)}:
        target, anchor = map(unquote, urldefrag(link.removeprefix(home)))
        target += "index.html" * (SITE / target).is_dir()
        if not (SITE / target).exists() or anchor and anchor not in facts[target]["ids"]:
            faults.append(f"{name} has a broken link to {target}#{anchor}")

print(*faults, f"{len(facts)} pages, {len(faults)} faults.", sep="\n")
sys.exit(bool(faults) or not facts)
