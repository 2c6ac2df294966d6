"""The page, as headless Chromium shows it."""

import shutil
import subprocess
import sys

from hpcmdf.report import write_report

AWKWARD = """<img src=x onerror="document.title='run'"></pre> & $\\frac$ {{ 7 * 7 }} '../50%"""


def test_the_page_leads_with_answers_and_stands_alone(archive_of, visit, tmp_path):
    written = write_report(archive_of({"name": "north", "count": 42}, {"name": "south"}))
    page = visit(tmp_path / shutil.copy(written, tmp_path))

    assert page.locator("h2").all_inner_texts() == [
        *("Answers", "Verdicts", "Figures", "Tables", "Rows dropped", "Settings", "What to cite")
    ]
    answer = page.get_by_text("There are 42 in the sky.")
    assert answer.bounding_box()["y"] < page.viewport_size["height"] / 2
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [600, 600]
    assert page.locator(".alert").count() == 0
    assert "too shy\t7" in page.inner_text("#dropped")
    assert page.locator("#cite li").all_inner_texts()[:-1] == ["The paper on tallies"]
    page.get_by_text("Every setting").click()
    assert "label: the sky" in page.inner_text("#settings")


def test_every_link_leads_somewhere(archive_of, visit):
    written = write_report(archive_of({"name": "a b#c?"}))
    page = visit(written)
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    files = [link for link in links if not link.startswith("#")]
    assert {link.rpartition(".")[2] for link in files} == {"pdf", "png", "ecsv", "tex"}
    assert all((written.parent / link).is_file() for link in files)
    assert all(page.locator(link).count() == 1 for link in links if link not in files)


def test_users_text_stays_text(archive_of, visit):
    finished = {"name": AWKWARD, "label": AWKWARD, "at": {AWKWARD: AWKWARD}}
    failed = {"name": "other", "unfinished": AWKWARD}
    page = visit(write_report(archive_of(finished, failed, config_text=AWKWARD)))

    assert page.title() == "run · hpcmdf report"
    assert page.locator("img").count() == 1
    assert page.get_attribute("img", "alt") == AWKWARD
    for section in ("answers", "verdicts", "figures", "tables", "dropped", "settings"):
        assert AWKWARD in page.text_content(f"#{section}")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_thousand_results_stay_readable_and_the_doubtful_ones_are_drawn(archive_of, visit):
    sweep = [
        {"name": "many", "count": n, "at": {"mock": n}, "converged": n % 200 != 199}
        for n in range(1000)
    ]
    written = write_report(archive_of(*sweep, {"name": "last"}), details=6)
    page = visit(written)

    drawn = [
        title.removesuffix(" not converged")
        for title in page.locator("#figures h3").all_inner_texts()
    ]
    assert drawn == [*(f"many (mock={n})" for n in range(199, 1000, 200)), "last"]
    assert "6 of the 1,001 results are shown in detail" in page.inner_text("#figures")
    assert "not to be quoted: 5 of 1,001" in page.inner_text(".alert")
    assert page.evaluate("document.documentElement.scrollHeight") < 6000
    assert page.locator("#tables table").first.locator("tbody tr").count() == 1000
    assert not page.get_by_text("There are 998 in").is_visible()
    page.get_by_text("996 more results").click()
    assert page.get_by_text("There are 998 in").is_visible()


def test_an_unfinished_campaign_says_what_is_missing_and_why(archive_of, visit):
    archive = archive_of(
        {"name": "sweep", "at": {"n": 1}},
        {"name": "sweep", "at": {"n": 2}, "unfinished": "not finished"},
        {"name": "broken", "unfinished": "ZeroDivisionError: division by zero"},
    )
    page = visit(write_report(archive))
    assert "unfinished: it has 1 of its 3 results" in page.inner_text(".alert")
    assert "sweep (n=2): not finished" in page.inner_text("#verdicts")
    assert "broken: ZeroDivisionError" in page.inner_text("#verdicts")


def test_a_run_that_paused_before_any_result_has_a_report(visit, tmp_path):
    (tmp_path / "long.yaml").write_text("analyses: {long: {kind: satellites, pointings: 100000}}")
    for command, status in ("run long.yaml -o run --time-limit 0.1s", 75), ("report run", 0):
        ran = subprocess.run([sys.executable, "-m", "hpcmdf", *command.split()], cwd=tmp_path)
        assert ran.returncode == status
    page = visit(tmp_path / "run" / "report.html")
    assert "it has 0 of its 1 results" in page.inner_text(".alert")
