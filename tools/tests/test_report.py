import shutil

import numpy as np
import pytest

from rungs.cli import main
from rungs.report.counters import largest_savings
from rungs.tables import Table
from sample_runs import ladder, name, rows, write_run
from test_reading import GOOGLE_CSV

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)<\\script>$\\frac$&amp;"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for day, time in enumerate([200, 200, 250], 1):
        write_run(
            folder / f"day{day}.csv",
            ladder({"naive": 1000, "tiled": 250, MARKUP: time, "auto": 50, "cublas": 100}, 1000),
            ladder({"naive": 20, MARKUP: 10, "cublas": 5}, 100),
            rows(name("copy", "1000", "tanh/f32"), 4, flops=0, bytes=12_000_000),
            rows(name("broken"), status="wrong", message=f"</td>{MARKUP}"),
            timestamp=f"2025-03-0{day}T10:00:00Z",
        )
    counted = {"naive": 500, "tiled": 50}
    lines = [f"{name(rung, '1000x1000x1000')},{size},L1\n" for rung, size in counted.items()]
    (folder / "explain.csv").write_text("name,DRAM MB,limiter\n" + "".join(lines))
    sustained = ladder({"auto": 60, "cublas": 100}, 1000, regime="sustained", energy_j=0.03)
    write_run(folder / "sustained.csv", sustained)
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(folder), "-o", str(folder / "report.html")])
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, report):
    """The report, offline. Whatever it fetches, logs, throws or pops up fails the test."""
    page = browser.new_context(offline=True).new_page()
    events = []
    for kind in ("request", "console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(getattr(event, "url", event)))
    page.goto(report.as_uri())
    yield page
    assert events == [report.as_uri()]
    page.close()


def page_of(rungs, tmp_path, *benchmarks):
    write_run(tmp_path / "run.csv", *benchmarks)
    assert rungs("report", tmp_path / "run.csv", "-o", tmp_path / "page.html").status == 0
    return (tmp_path / "page.html").read_text()


def test_the_worst_kind_of_inputs_is_named(rungs, tmp_path):
    usual, spread = {"auto": 50, "cublas": 100}, {"auto": 200, "cublas": 100}
    text = page_of(rungs, tmp_path, ladder(usual), ladder(spread, inputs="spread"))
    assert ">0.50× on spread inputs<" in text
    assert 'class="label">spread<' in text.partition('id="inputs"')[2]


def test_a_vendors_failure_is_called_the_vendors(rungs, tmp_path):
    failed = ladder({"auto": 50}, 200) + ladder({"cublas": None}, 200, status="wrong")
    text = page_of(rungs, tmp_path, ladder({"auto": 50, "cublas": 100}), failed)
    assert f"failed the check, so these have no ratio: 1 ({name('cublas', '200x200x200')})" in text
    assert "Wrong, failed" not in text
    score = '>1</td><td class="n" data-title="ties">0</td><td class="n" data-title="losses">0<'
    assert score in text


@pytest.mark.parametrize("doubted", ["auto", "cublas"])
def test_a_doubted_time_is_shown_but_gives_no_ratio(rungs, tmp_path, doubted):
    times = {"naive": 900, "auto": 1, "cublas": 100}
    marked = ladder({doubted: times.pop(doubted)}, message="suspect: too fast")
    text = page_of(rungs, tmp_path, ladder(times), marked)
    assert all(part in text for part in ["suspect: too fast", "1.000 µs", "100.0 µs"])
    assert ">100×" not in text


def test_charts_keep_apart_what_would_hide_another(rungs, tmp_path):
    times = {"pytorch": 99, "split": 50, "auto": 50, "cublas": 100}
    f64 = ladder({"mma": 90, "cublas": 100}, ladder="matmul/f64", error=1e-15)
    text = page_of(rungs, tmp_path, ladder(times, error=1e-6), ladder(times, 200), f64)
    sizes = text.partition('id="size"')[2].partition('id="roofline"')[0]
    assert (">auto<" in sizes, ">split<" in sizes) == (True, False)
    assert "matmul/f64 at 100³" in text.partition('id="error"')[2]
    assert text.index('class="label">auto<') < text.index('class="label">pytorch<')


def test_bars_stand_against_the_vendor_though_a_run_names_a_peer(rungs, tmp_path):
    run = ladder({"auto": 20, "pytorch": 50, "cublas": 100}, baseline="pytorch")
    bars, _, standings = page_of(rungs, tmp_path, run).partition('id="headline"')
    assert (">5.00×<" in bars, ">2.50×<" in bars, ">2.50×<" in standings) == (True, False, True)


def test_a_narrower_load_is_not_marked_as_a_saving():
    cells = [["naive", "16.5"], ["coalesced", "2.5"], ["quads", "16.0"], ["floats", "4.0"]]
    assert largest_savings(Table(["rung", "sectors per request"], cells), set()) == {(1, 1)}


def test_the_roofline_moves_a_rung_by_its_counted_bytes(page):
    labels = [
        page.locator("#roofline svg text", has_text=rung).first for rung in ("naive", "tiled")
    ]
    naive, tiled = (label.bounding_box()["x"] for label in labels)
    assert tiled > naive + 100


def test_every_section_shows_its_figures(page):
    expected = {
        "#headline": "matmul/f32/auto",
        "#ladders": "40.0 TFLOP/s",
        "#size svg": "naive",
        "#roofline svg": "f32 roof: 20.0 TFLOP/s",
        "#roofline": "3000 GB/s",
        "#error svg": "auto",
        "#counters tr:has(mark)": "tiled250.0 µs50",
        "#energy": "15.0 pJ/FLOP",
        "#history table": "step of +25.0%",
    }
    for selector, text in expected.items():
        assert text in page.locator(selector).first.text_content()
        assert page.locator(selector).first.bounding_box()["height"] > 20


def test_bars_are_as_long_as_their_speed_and_follow_the_shape(page):
    def lengths():
        bars = page.locator("#ladders .card").first.locator(".bars:visible i").all()
        widths = [bar.bounding_box()["width"] for bar in bars]
        return [width / widths[-1] for width in widths]

    def on_a_log_scale(*speeds):
        return pytest.approx(np.log(speeds) / np.log(speeds[-1]), abs=0.01)

    assert lengths() == on_a_log_scale(2, 8, 8, 40, 20)
    page.locator("#ladders select").first.select_option("100x100x100")
    assert lengths() == on_a_log_scale(2, 4, 1, 8)


def test_the_table_filters_by_words(page):
    names = page.locator("#benchmarks tbody tr:visible td:first-child")
    assert names.count() == 12
    page.fill("#filter", "CUBLAS sustained")
    assert names.all_inner_texts() == [name("cublas", "1000x1000x1000")]
    assert page.inner_text("#shown") == "1"


def test_names_stay_text(page):
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    for section in ("#ladders", "#size svg", "#history svg", "#benchmarks"):
        assert MARKUP in page.locator(section).first.text_content()


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("width", [390, 768, 1100, 1280])
def test_wins_and_losses_are_in_sight_at_any_width(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.locator('#headline td[data-title="losses"]:visible').count() > 0
    table = page.locator("#headline .scroll")
    assert table.evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_another_projects_results_make_a_page(rungs, tmp_path):
    (tmp_path / "run.csv").write_text(GOOGLE_CSV + '"BM_sum<int, 4>/64",500,9,9,us,,,,,,7\n')
    assert rungs("report", tmp_path / "run.csv", "-o", tmp_path / "page.html").status == 0
    text = (tmp_path / "page.html").read_text()
    assert all(part in text for part in ["BM_sum&lt;int, 4&gt;</text>", "2.250 ms", "no device"])


def test_results_are_never_overwritten_by_the_page(rungs, tmp_path):
    run = write_run(tmp_path / "run.csv", rows(name("tiled"), 100))
    assert rungs("report", run, "-o", run).status == 2
    assert run.read_text().startswith("format,")
