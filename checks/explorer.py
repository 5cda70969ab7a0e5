"""Open the mask explorer in JupyterLab, and see that each control changes the picture."""

import json
import secrets
import subprocess
import sys
import tempfile
import time
from os import environ
from pathlib import Path

import nbformat
from browser import SCREENSHOTS, drag, offline_page, settled

import pointcam


def work_the_controls(address: str) -> None:
    with offline_page(faults := []) as page:
        page.goto(address)
        page.get_by_text("| Idle").wait_for(timeout=120_000)
        page.locator(".jp-Cell .cm-content").first.click()
        page.keyboard.press("Control+Enter")
        (view := page.locator(".jp-OutputArea canvas").first).wait_for(timeout=120_000)
        menus, handle = page.locator(".jp-OutputArea select"), page.locator(".noUi-handle")
        actions = {
            "the shape": lambda: menus.nth(0).select_option(index=2),
            "the mask": lambda: menus.nth(1).select_option(index=1),
            "the step": lambda: handle.press("Home"),
            "dragging": lambda: drag(view),
        }
        for name, act in actions.items():
            before = settled(view)
            assert settled(view) == before, "The picture moves by itself."
            act()
            assert settled(view) != before, f"The picture ignores {name}."
            print(f"The picture follows {name}.")
        page.screenshot(path=SCREENSHOTS / "explorer.png")
    assert not faults, faults


with tempfile.TemporaryDirectory() as folder:
    pointcam.pretrain(pointcam.procedural_dataset(48), Path(folder, "run"), steps=60, batch_size=8)
    cell = nbformat.v4.new_code_cell("import pointcam\npointcam.explore_masks('run')")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), f"{folder}/a.ipynb")
    token, runtime = secrets.token_hex(), Path(folder, "runtime")
    options = "--no-browser --allow-root --ip=127.0.0.1 --LabApp.news_url=None --log-level=ERROR"
    settings = {"JUPYTER_TOKEN": token, "JUPYTER_RUNTIME_DIR": str(runtime)}
    settings["JUPYTERLAB_WORKSPACES_DIR"] = f"{folder}/workspaces"
    line = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(line, cwd=folder, env=environ | settings) as lab:
        try:
            while not (started := [*runtime.glob("jpserver-*.json")]) and lab.poll() is None:
                time.sleep(1)
            time.sleep(2)
            url = json.loads(started[0].read_bytes())["url"]
            work_the_controls(f"{url}lab/tree/a.ipynb?token={token}")
        finally:
            lab.terminate()
