"""The report, in a real browser."""

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_page_is_whole_fits_a_phone_and_keeps_text_as_text(ws, plant, browser, tmp_path):
    plant(ws).ingest_items([{"item": f"chess-{n}", "title": MARKUP, "tags": f"chess|{MARKUP}"} for n in range(30)])
    ws.ingest_users([{"user": f"chess-fan-{n}", "<b>": MARKUP if n < 10 else f"rare{n % 3}"} for n in range(20)])
    gallery, requests = ws.portraits(report=tmp_path / "report.html"), []
    with browser.new_page(viewport={"width": 375, "height": 700}) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert requests == [page.url]
        assert page.locator("img, script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        chess = page.locator(".portrait").nth(2)
        assert page.locator(".portrait").count() == 3
        assert chess.locator("li").first.inner_text().startswith(MARKUP)
        assert "20 readers, 22% of all" in chess.inner_text()
        assert f"By <b>\n{MARKUP}" in chess.inner_text()
        cloud = chess.locator(".cloud span").all_inner_texts()
        assert sorted(cloud) == sorted(word.word for word in gallery.portraits[2].words) != []

        assert page.get_by_role("img", name="Scree plot").locator("circle").count() == len(gallery.findings.labels)
        assert set(page.get_by_role("img", name="Dendrogram").locator("text").all_text_contents()) == {"1", "2", "3"}
        loadings = page.locator("tr:has(th:text-is('baking')) td").all_inner_texts()
        baking = gallery.findings.labels.index("baking")
        assert list(map(float, loadings)) == [round(factor.loadings[baking], 2) for factor in gallery.findings.factors]
        assert not [word for word in ("-fan-", "rare0", "rare1", "rare2") if word in page.content()]
