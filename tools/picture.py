"""Make docs/run.png from a run of `agister demo --serve`: python -m tools.picture"""

import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).parents[1] / "docs/run.png"
SIZE = {"width": 1360, "height": 720}


def photograph(link: str, scratch: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=SIZE, color_scheme="light")
        page.goto(link)
        page.get_by_role("link", name="Review and revise until it is right").click()
        page.wait_for_url("**/runs/*")
        page.goto(f"{page.url}?step=fix/1/review/judge")
        page.locator("#unread").wait_for()
        # The worktree is a scratch folder, whose path means nothing to a reader.
        page.locator(".facts > div", has_text=scratch).evaluate("(fact) => fact.remove()")
        if scratch in page.inner_text("body"):
            sys.exit(f"the page still shows {scratch}; leave that part out in tools/picture.py")
        page.screenshot(path=PICTURE)
        browser.close()


def main() -> None:
    command = [sys.executable, "-m", "agister", "demo", "--serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = demo.stdout.readline().strip() or sys.exit("the demo did not start")
            photograph(link, tempfile.gettempdir())
        finally:
            demo.send_signal(signal.SIGTERM)


if __name__ == "__main__":
    main()
