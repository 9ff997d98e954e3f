"""The explorer, in Chromium."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from kgrec.background.board import Request
from kgrec.background.client import add_job
from tests.server.conftest import HOSTILE

expect.set_options(timeout=60_000)


@pytest.fixture
def page(browser, server):
    """Fails the test on a script's error, on a breach of the page's policy, and on a request to any other server."""
    faults = []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url))
        yield page
        assert page.evaluate("window.hacked") is None
    assert faults == []


def sign_in(page, token):
    page.goto("/")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Explore the graph")


def titles(page):
    return page.get_by_role("list", name=re.compile("Recommended|For ")).get_by_role("heading")


def test_search_open_click_and_see_the_list_change(page, server, library):
    sign_in(page, server.token("ann"))
    page.keyboard.press("/")
    page.keyboard.type("Northfell\n")
    page.locator("main").get_by_role("heading", name="1 result").wait_for()
    page.get_by_role("link", name="A guide to boxes").click()
    expect(page.locator("article .mention")).to_contain_text(["Northfell", "cardboard", "Corrugated boards"])
    expect(titles(page).filter(has_text="A guide to boxes")).to_have_count(1)

    page.get_by_role("button", name="More like this").click()
    expect(titles(page).filter(has_text="A guide to boxes")).to_have_count(0)
    assert library.profile("ann").latest_events[0].item == "guide"

    library.record_many({"user": "ann", "item": f"metal-{number}"} for number in range(5))  # not by this page
    expect(titles(page)).to_have_text([result.title for result in library.recommend("ann", 6)])


def test_reasons_have_paths_and_interests_can_be_edited(page, server, library):
    sign_in(page, server.token("ann"))
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Explore", "For you", "API"])
    page.get_by_role("link", name="For you").click()
    page.get_by_role("button", name="Remove cardboard").click()
    page.get_by_text("None stated").wait_for()
    page.keyboard.type("tinplate\n")
    expect(page.locator(".reason").first).to_contain_text("You named “tinplate” as an interest")
    assert library.profile("ann").interests == ["tinplate"]

    liked = titles(page).first.inner_text()
    page.get_by_role("button", name="More like this").first.click()
    walk = page.locator(".path", has_text="download").first.locator(".chip, .edge")
    expect(walk).to_contain_text(["ann", "download", liked])


def test_the_picture_grows_by_keyboard_and_moves_by_mouse(page, server):
    sign_in(page, server.token("ann"))
    page.goto("/#/entity?" + urlencode({"iri": "http://example.org/fibre"}))
    expect(page.get_by_role("heading", level=1)).to_have_text("fibre packaging")
    page.get_by_role("button", name="corrugated board").press("Enter")
    guide = page.get_by_role("button", name="A guide to boxes")
    before = guide.locator("rect").bounding_box()
    guide.locator("rect").hover()
    page.mouse.down()
    page.mouse.move(before["x"] + 60, before["y"])
    page.mouse.up()
    assert guide.locator("rect").bounding_box()["x"] > before["x"] + 40
    guide.press("Enter")
    page.get_by_role("link", name="Open “A guide to boxes”").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A guide to boxes")


def test_users_text_stays_text(page, server, library):
    library.record(HOSTILE, "a/b c+d")
    library.set_interests(HOSTILE, [HOSTILE])
    tag = next(one.entity for one in library.document("a/b c+d").annotations if one.label == HOSTILE)
    sign_in(page, server.token())
    pages = {"search": {"text": HOSTILE}, "list": {"id": HOSTILE}, "item": {"id": "a/b c+d"}, "entity": {"iri": tag}}
    for name, query in pages.items():
        page.goto(f"/#/{name}?{urlencode(query)}")
        expect(page.locator(".kind")).to_have_text({"list": "User", "item": "Document"}.get(name, name.title()))
        expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
        expect(page.locator("main img, main script, #viewer img")).to_have_count(0)


def test_the_admins_pages(page, server, library, tmp_path):
    sign_in(page, server.token())
    page.get_by_role("link", name="People").click()
    page.get_by_label("Find a user or a group").fill("tea")
    expect(page.locator("main .chip")).to_have_text(["team"])
    page.get_by_role("link", name="team").click()
    expect(titles(page)).to_have_text([result.title for result in library.recommend("team")])

    page.get_by_role("link", name="Portraits").click()
    page.get_by_role("button", name="See their list").first.click()
    expect(titles(page)).to_have_count(10)

    figure = library.evaluate("popular").metric("popular").value
    page.get_by_role("link", name="Evaluation").click()
    expect(page.get_by_role("figure", name="NDCG at 10").first).to_contain_text(f"{figure:.3f}")

    (tmp_path / "log.csv").write_text("user,item\nbo,guide\n,guide\n")
    add_job(library._context, Request("train", []))
    page.get_by_role("link", name="Jobs").click()
    page.get_by_role("button", name="Cancel job 1").click()
    expect(page.locator(".job .state")).to_have_text("cancelled")
    page.get_by_label("They hold").select_option("events")
    page.get_by_label("Files").set_input_files(tmp_path / "log.csv")
    page.get_by_role("button", name="Upload").click()
    page.get_by_text("log.csv, line 3: the user is empty").wait_for()

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not valid")


def test_the_api_page_needs_no_other_server(page):
    page.goto("/docs")
    page.get_by_text("/api/events", exact=True).click()
    page.get_by_text("Answers once the events are durable").wait_for()
