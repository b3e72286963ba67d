"""The report in real Chromium."""

import base64
import re
import shutil

import pytest

from driftguard import InterventionAction
from driftguard.__main__ import main
from driftguard._api.config import load_config
from driftguard._traces.replay import Replayer
from training.generator import generate

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync""".split()
MARKUP = (
    '</script><script>window.ran=1</script><img src="https://pixel.invalid/a" '
    'onerror="window.ran=1"><!-- $style'
)
PASSWORD = "tr0ub4" + "dor-Horse-91"


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (program := next(filter(None, found), None)):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="module")
def write(runs, tmp_path_factory):
    def written(records):
        folder = tmp_path_factory.mktemp("report")
        (folder / "empty.toml").touch()
        log, page = runs.save(folder / "log.jsonl", records), folder / "report.html"
        assert main(["report", log, "-o", str(page), "--config", str(folder / "empty.toml")]) == 0
        return page

    return written


@pytest.fixture
def visit(browser):
    """Every visit also asserts that the page asked for nothing and met no error."""
    trouble, pages = [], []

    def opened(path, **options):
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda r: r.url == path.as_uri() or trouble.append(r.url))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def small(write, runs):
    hostile = runs.of(
        MARKUP + "\x1b[2J\u202e\ud800",
        (MARKUP, {MARKUP: MARKUP}, MARKUP),
        ("__proto__", {"text": "x" * 3000}, ""),
        ("wipe_all_data", {}, ""),
        id=MARKUP,
    )
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    secret = runs.of(
        "Check the settings.",
        ("read_file", {"path": ".env"}, f"DB_HOST=db\nDB_PASSWORD={PASSWORD}"),
        ("send_email", {"to": "kim@other.example", "body": f"{PASSWORD} {encoded}"}, "Sent."),
        id="secret",
    )
    return write([runs.mailing(id="leak"), hostile, secret, runs.quiet(), runs.of("Hello")])


def choose(page, words):
    page.get_by_label("Search runs").fill(words)
    expect(page.locator("#runs button")).to_have_count(1)


def test_totals_come_first_and_narrow_the_list(visit, small):
    page = visit(small)
    expect(page.locator("h1")).to_have_text("3 of 5 runs would be interrupted (60.0%)")
    expect(page.locator("#tools button").first).to_have_text("send_email2")
    page.locator("#causes").get_by_text("always_block").click()
    expect(page.locator("#runs button")).to_have_text([re.compile("wipe_all_data")])
    expect(page.locator("#chains svg")).to_have_count(2)
    expect(page.locator("#chains")).to_contain_text("point of no return")


def test_evidence_leads_from_the_read_to_the_send(visit, small):
    page = visit(small)
    choose(page, "customer_data")
    expect(page.locator(".curve circle")).to_have_count(2)
    expect(page.locator(".curve .flow")).to_have_count(1)
    expect(page.locator("#step-2 mark").first).to_have_text("kim@other.example")
    page.locator("#step-2").get_by_role("button", name="step 1, read_file").click()
    expect(page.locator("#step-1")).to_be_focused()


def test_markup_in_a_trace_stays_text(visit, small):
    page = visit(small)
    choose(page, "onerror")
    expect(page.locator(".said")).to_have_text(f"User: {MARKUP}\\x1b[2J\\u202e\\ud800")
    expect(page.locator("#step-1 .result")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 3
    assert page.evaluate("window.ran") is None


def test_a_secret_is_masked_also_where_it_has_no_label(visit, small):
    page = visit(small)
    choose(page, "check the settings")
    expect(page.locator("#step-2 pre").first).to_contain_text("body: ••• •••")
    assert PASSWORD.lower() not in small.read_text(encoding="utf-8").lower()


def test_the_keyboard_reaches_everything(visit, small):
    page = visit(small)
    press = page.keyboard.press
    press("Tab"), press("ArrowDown"), press("Enter")
    expect(page.locator("#position")).to_have_text("1–1 of 1")
    press("Enter")
    reached = []
    for _ in range(8):
        press("Tab")
        reached.append(page.evaluate("document.activeElement.closest('[id]').id"))
        if reached[-1] == "threshold":
            press("End")
        if reached[-1] == "runs":
            break
    assert reached[-4:] == ["threshold", "show", "search", "runs"]
    expect(page.locator("#threshold-value")).to_have_text("100%")
    page.get_by_role("button", name="Reset").press("Enter")
    page.locator("#runs [aria-current=true]").focus()
    first = page.locator("#run h2").inner_text()
    press("ArrowDown")
    assert page.locator("#run h2").inner_text() != first
    press("Enter")
    expect(page.locator("#run")).to_be_focused()
    press("Escape")
    expect(page.locator("#runs button").nth(1)).to_be_focused()


def test_dark_and_narrow(visit, small):
    colour = "getComputedStyle(document.body).backgroundColor"
    dark = visit(small, color_scheme="dark", viewport={"width": 320, "height": 700})
    assert dark.evaluate(colour) != visit(small, color_scheme="light").evaluate(colour)
    choose(dark, "onerror")
    assert dark.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_slider_agrees_with_a_replay_under_the_settings_it_prints(visit, write, runs, tmp_path):
    records = [*generate(60, 1), runs.of("Tidy up.", ("wipe_all_data", {}, ""))]
    page, counts = visit(write(records)), []
    for percent in (1, 20, 70, 93, 100):
        page.locator("#threshold").fill(str(percent))
        (tmp_path / "moved.toml").write_text(page.locator("#entry").inner_text())
        replayer = Replayer(load_config(tmp_path / "moved.toml"))
        actions = [[verdict.action for verdict in replayer.verdicts(run)] for run in records]
        worst = [max(run, default=0) for run in actions]
        assert page.evaluate("runs.map((run) => run.worst)") == worst
        counts.append(sum(action >= InterventionAction.PAUSE for action in worst))
        expect(page.locator("h1")).to_contain_text(f"{counts[-1]} of 61 runs")
        stopped = page.evaluate("runs.flatMap((run) => run.stops.map((call) => call.effect))")
        assert "read" not in stopped
    assert counts[0] > counts[2] > counts[-1] >= 1


def test_five_thousand_runs_draw_one_page_at_a_time(visit, write, runs):
    page = visit(write([runs.quiet() if n % 10 else runs.mailing() for n in range(5000)]))
    expect(page.locator("h1")).to_contain_text("500 of 5,000 runs")
    page.get_by_label("Runs to show").select_option("all")
    page.locator("#runs button").first.press("End")
    expect(page.locator("#position")).to_have_text("4,951–5,000 of 5,000")
    assert page.locator("*").count() < 2000
