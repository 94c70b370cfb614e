"""What keeps a person from using a page: by axe-core, at a phone's width, and by keyboard."""

from pathlib import Path

AXE = Path(__file__).parents[3] / ".cache/axe/axe.min.js"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
# What a theme or a width can change. The other rules run once, on the desktop.
RULES_OF_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
RULES_OF_LOOKS += ["button-name", "label", "link-name"]
OPEN_FOLDS = "document.querySelectorAll('details').forEach((fold) => (fold.open = true))"


def add_checks(page):
    """Give each later page the checks. The policy stays on, since it does not bind a debugger."""
    assert AXE.exists(), "these tests need axe-core; run tests/support/web/install-axe"
    page.add_init_script(path=AXE)
    page.add_init_script(path=Path(__file__).with_suffix(".js"))


def walk(page):
    """Press Tab through the whole page, and judge each control as it gets the focus."""
    controls = page.evaluate("access.beginWalk()")
    for _ in range(controls - 1):
        page.keyboard.press("Tab")
    for _ in range(controls + 20):  # a box that scrolls is a stop too, and a date is several
        if page.evaluate("access.hasWalked()"):
            break
        page.keyboard.press("Tab")
    return page.evaluate("access.endWalk()")


def faults_of(page):
    """Open each fold, and list the faults on a light desktop and on a dark phone."""
    page.evaluate(OPEN_FOLDS)
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    narrow = page.evaluate("(runOnly) => access.violations({ runOnly })", RULES_OF_LOOKS)
    narrow += page.evaluate("access.sideways()") + walk(page)
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    wide = page.evaluate("access.violations()") + page.evaluate("access.sideways()")
    if page.evaluate("access.hasUnwalked()"):  # a phone hides some controls
        wide += walk(page)
    return [f"360 px, dark: {each}" for each in narrow] + [f"light: {each}" for each in wide]
