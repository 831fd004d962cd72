"""The report in Chromium, as its reader uses it. Runs in the folder of the demo's traces."""

import json
import shutil

import pytest
import rocprof_sqlite
from playwright.sync_api import sync_playwright
from support import real_data, run

DESKTOP = {"viewport": {"width": 1280, "height": 850}}
PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
SHOWN = ".scope:not([hidden])"
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>{{ 1 + 1 }}\"'&amp;\u202e\u2028"

everywhere = pytest.mark.parametrize(
    "settings",
    [{**size, "color_scheme": it} for size in (DESKTOP, PHONE) for it in ("light", "dark")],
    ids=["desktop-light", "desktop-dark", "phone-light", "phone-dark"],
)


@pytest.fixture(scope="module")
def browser():
    if shutil.which("chromium") is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. Any error, dialog or request for another file fails the test."""
    faults, contexts = [], []

    def open_report(*arguments, **settings):
        file = tmp_path / f"{len(contexts)}.html"
        run("report", *arguments, "-o", file)
        contexts.append(browser.new_context(**{**DESKTOP, **settings}))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.on("request", lambda it: it.url == file.as_uri() or faults.append(it.url))
        page.goto(file.as_uri())
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert faults == []


def table(page, title):
    return page.locator(
        f"{SHOWN} .table",
        has=page.locator(f"thead th:text-is('{title}'), thead button:text-is('{title}')"),
    )


def names(own):
    return own.locator("tbody th > :first-child").all_text_contents()


def readout(page, chart):
    return page.locator(f"{SHOWN} [data-chart={chart}] .readout").inner_text()


def picture(page):
    return page.locator(f"{SHOWN} canvas").last.evaluate("it => it.toDataURL()")


def hostile_trace(path, kernel_us):
    def event(category, name, start, length, **args):
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": 1,
            "tid": 1,
            "ts": start,
            "dur": length,
            "args": args,
        }

    events = []
    for step in range(4):
        at, shapes = (
            1000 * step,
            {"Input Dims": [[64, 64], [64, 64]], "Input type": [HOSTILE, "float"]},
        )
        events += [
            event("user_annotation", f"ProfilerStep#{step}", at, 999),
            event("user_annotation", HOSTILE, at + 1, 900),
            event("python_function", f"nn.Module: {HOSTILE}", at + 2, 800),
            event("cpu_op", f"x::{HOSTILE}", at + 3, 700, **shapes),
            event("cuda_runtime", "hipLaunchKernel", at + 600, 5, correlation=step + 1),
            event("kernel", HOSTILE, at + 610, kernel_us, correlation=step + 1, device=0, stream=0),
        ]
    devices = [{"id": 0, "name": HOSTILE}]
    path.write_text(
        json.dumps({"schemaVersion": 1, "deviceProperties": devices, "traceEvents": events})
    )
    return path


@everywhere
def test_hostile_names_stay_text(visit, tmp_path, settings):
    trace = hostile_trace(tmp_path / "<img src=x>.json", 300)
    page = visit(trace, "--base", hostile_trace(tmp_path / "<img src=y>.json", 100), **settings)
    assert page.locator("h1").inner_text() == trace.name
    page.locator(f"{SHOWN} .flame button").last.click()
    frame = readout(page, "flame")
    # A pointer at rest would choose whatever scrolls under it.
    page.mouse.move(0, 0)
    page.locator(f"{SHOWN} .lanes").focus()
    for key in ["ArrowRight", *["ArrowDown"] * 9]:
        page.keyboard.press(key)
    assert "GPU 0" in readout(page, "timeline")
    for text in (frame, readout(page, "timeline"), names(table(page, "Operator"))[0]):
        assert "<img src=x onerror=alert(1)><!--<script>{{ 1 + 1 }}\"'&amp;" in text
    page.get_by_role("button", name="The whole run").click()
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert not {"\u202e", "\u2028"} & set(page.locator("body").text_content())
    assert page.evaluate("document.documentElement.scrollWidth") <= settings["viewport"]["width"]


def test_only_its_own_script_may_run(browser):
    page = browser.new_page()
    html = rocprof_sqlite.report("after").html
    page.set_content(html.replace("</body>", "<script>document.title = 'ran'</script></body>"))
    page.wait_for_selector("canvas")
    assert page.title() != "ran"
    page.close()


@everywhere
def test_every_figure_can_be_reached(visit, settings):
    page = visit("pytorch", **settings)
    page.wait_for_selector(f"{SHOWN} svg circle")
    assert page.evaluate("document.documentElement.scrollWidth") <= settings["viewport"]["width"]
    is_dark = (
        page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
    )
    assert is_dark == (settings["color_scheme"] == "dark")
    cells = table(page, "Operator").locator("th, td, small")
    assert cells.evaluate_all(
        "all => all.every(it => it.offsetWidth && it.scrollWidth <= it.clientWidth + 1)"
    )
    last = table(page, "Operator").locator("tbody tr").first.locator("td").last
    last.scroll_into_view_if_needed()
    assert last.bounding_box()["x"] < settings["viewport"]["width"]
    axes = page.locator("svg text").all_text_contents()
    assert {"TFLOP/s", "FLOPs for each byte of memory traffic", "Step", "Time (ms)"} <= set(axes)


@pytest.mark.parametrize("trace", ["after", "pytorch", "gemm_v1", "pc_samples", "thread_trace"])
def test_without_scripts_the_verdict_and_the_same_first_rows_read(visit, trace):
    plain, live = visit(trace, java_script_enabled=False), visit(trace)
    assert (
        plain.locator(".lead").inner_text()
        == json.loads(run("summary", trace, "--json"))["headline"]
    )
    assert plain.locator(".table").count() == live.locator(".table").count() > 0
    for one, other in zip(plain.locator(".table").all(), live.locator(".table").all()):
        cells = "tbody th > :first-child, tbody small, td"
        first = one.locator(cells).all_text_contents()
        assert one.is_visible() and first == other.locator(cells).all_text_contents()[: len(first)]


def test_tables_sort_and_search_for_each_kind_of_step(visit):
    page = visit("after")
    overview = json.loads(run("summary", "after", "--json"))
    for kind in overview["step_kinds"]:
        page.get_by_role("button", name=f"A {kind['step_kind']} step").click()
        assert names(table(page, "Kernel")) == [it["name"] for it in kind["work"]["kernels"]]
    own, kernels = table(page, "Kernel"), kind["work"]["kernels"]
    own.get_by_role("button", name="Mean").press("Enter")
    assert names(own) == [it["name"] for it in sorted(kernels, key=lambda it: -it["avg_ns"])]
    own.get_by_role("button", name="Mean").click()
    assert names(own)[0] == min(kernels, key=lambda it: it["avg_ns"])["name"]
    # Only a full name has this.
    own.get_by_role("searchbox").fill("userargs MT256x224")
    assert [it[:28] for it in names(own)] == ["Cijk_Alik_Bljk_BBS_MT256x224"]


def test_the_timeline_answers_the_keyboard_and_the_mouse(visit):
    page = visit("after")
    page.locator(f"{SHOWN} .lanes").focus()
    seen = []
    for key in ["ArrowRight", "ArrowDown", *["ArrowRight"] * 12]:
        page.keyboard.press(key)
        seen.append(readout(page, "timeline"))
    assert "rank 0, Critical path" in seen[0] and "rank 0, GPU 0" in seen[1]
    assert len(set(seen)) == len(seen) and any("On the critical path" in it for it in seen)
    page.keyboard.press("Home")
    whole = picture(page)
    page.keyboard.press("+")
    assert picture(page) != whole
    page.get_by_role("button", name="Fit").click()
    assert picture(page) == whole
    box = page.locator(f"{SHOWN} canvas").last.bounding_box()
    page.locator(f"{SHOWN} canvas").last.hover(position={"x": 600, "y": box["height"] - 12})
    assert "rank 3, GPU 3" in readout(page, "timeline")
    page.get_by_role("button", name="Slowest").click()
    page.get_by_role("button", name="Host threads").click()
    assert page.locator(f"{SHOWN} canvas").last.bounding_box()["height"] > box["height"]


def test_a_tap_names_an_event_and_widens_a_frame(visit):
    page = visit("pytorch", **PHONE)
    page.locator(f"{SHOWN} canvas").last.tap(position={"x": 200, "y": 32})
    assert "Critical path" in readout(page, "timeline")
    frames = page.locator(f"{SHOWN} .flame button")
    count, name = frames.count(), frames.nth(1).inner_text()
    frames.nth(1).tap()
    assert readout(page, "flame").startswith(name) and frames.count() < count
    assert frames.nth(1).bounding_box()["width"] == frames.first.bounding_box()["width"]


def test_a_rooflines_points_and_rows_choose_each_other(visit):
    page = visit("pytorch")
    own, dots = table(page, "Operator"), page.locator(f"{SHOWN} circle[data-row]")
    dots.last.click(force=True)
    chosen = own.locator("tr.chosen")
    assert chosen.locator("small").inner_text() in readout(page, "roofline")
    place = dots.first.get_attribute("data-row")
    own.locator(f"tr[data-row='{place}'] button").press("Enter")
    assert chosen.get_attribute("data-row") == place
    ring = page.locator(f"{SHOWN} circle.ring")
    assert [ring.get_attribute(it) for it in ("cx", "cy")] == [
        dots.first.get_attribute(it) for it in ("cx", "cy")
    ]


def test_a_report_works_inside_a_notebook(browser):
    page = browser.new_page()
    page.set_content(rocprof_sqlite.report("after")._repr_html_())
    page.frame_locator("iframe").get_by_role("button", name="A prefill step").click()
    assert page.frame_locator("iframe").locator(f"{SHOWN} canvas").count() == 2
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    page.close()


def test_a_real_job_opens_with_one_cause_its_fix_and_its_gain(visit):
    page = visit(real_data() / "formats/kineto/ddp_4_ranks")
    assert page.locator(".lead").inner_text().startswith("Rank 3's host launches late")
    (card,) = page.locator(".card.advice").all()
    assert "What to do" in card.inner_text() and "less time" in card.inner_text()
    assert card.bounding_box()["y"] < 400 and "rocprof_" not in page.locator("main").inner_text()


def test_a_real_server_opens_with_its_decode_step(visit):
    page = visit(real_data() / "traces/converted/vllm_decode.db")
    assert (
        page.locator(f"{SHOWN} h3", has_text="Kernels").first.inner_text()
        == "Kernels in the mean decode step"
    )
    assert any("paged_attention" in it for it in names(table(page, "Kernel"))[:3])


def test_a_real_run_is_named_and_every_kernel_can_be_found(visit):
    page = visit(real_data() / "formats/kineto/qwen_shapes")
    header = page.locator("header").inner_text()
    assert all(it in header for it in ("qwen_shapes", "MI300X", "recorded 2025-07-27"))
    own = table(page, "Kernel")
    own.get_by_role("button", name="Show all 27").click()
    assert len(names(own)) == 27
    own.get_by_role("searchbox").fill("rsqrt")
    assert len(names(own)) == 1


def test_every_point_of_a_real_roofline_can_be_named(visit):
    page = visit(real_data() / "kernels/workloads/mi210_mixbench")
    section = page.locator("#counters")
    # The longest kernel does no floating-point work.
    assert section.locator(".readout").inner_text().startswith("benchmark_func<int, 256, 8u, 512u>")
    page.wait_for_selector("#counters circle")
    section.get_by_role("application").focus()
    named = set()
    for _ in range(section.locator("circle[data-row]").count()):
        name = section.locator(".readout b").inner_text()
        assert name in section.locator("#light h3").inner_text()
        page.keyboard.press("ArrowRight")
        named |= {name, section.locator("tr.chosen th button").inner_text()}
    rows = section.locator("circle[data-row]").evaluate_all("all => all.map(it => it.dataset.row)")
    section.get_by_role("button", name="Show all 167").click()
    assert {
        section.locator(f"[data-table] tr[data-row='{it}'] th button").inner_text() for it in rows
    } <= named
