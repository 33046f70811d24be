import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import FAQ_FILE, TEXTS, free_port, serving
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

MARKUP = "<img src=x onerror=alert(1)><b>粗</b>"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "log"


@pytest.fixture(scope="module")
def client(log):
    faq, port = log.with_name("faq.csv"), free_port()
    faq.write_text(f"{FAQ_FILE.read_text('utf-8')}markup,{MARKUP},,{MARKUP}\n", encoding="utf-8")
    with serving(
        [sys.executable, "-m", "qstransformer", "serve", "--index", faq, "--port", str(port)], port, log
    ) as client:
        yield client


def test_concurrent_clients_get_the_matchers_scores(client, matcher):
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda pair: client.post("/score", json={"pairs": [pair]}).json(), TEXTS))
    assert [reply["scores"][0] for reply in replies] == pytest.approx(matcher.predict(TEXTS), abs=1e-5)
    assert all(reply["similar"] == [reply["scores"][0] >= matcher.threshold] for reply in replies)


def test_rerank_search_and_the_schema(client):
    ranked = client.post(
        "/rerank", json={"query": "怎么退货", "texts": ["今天下雨吗", "如何退货"], "truncate": True}
    ).json()
    assert [item["index"] for item in ranked] == [1, 0] and set(ranked[0]) == {"index", "score"}
    assert client.post("/search", json={"query": "如何退货"}).json()["hits"][0]["id"] == "faq-6"
    assert client.post("/search", json={"query": "火星上有没有水"}).json() == {"hits": []}
    assert set(client.get("/openapi.json").json()["paths"]) == {"/health", "/score", "/rerank", "/align", "/search"}


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('{"pairs": [["秘密"]]}', 422, "pairs.0.1"),
        ('{"pairs": [["秘密", " "]]}', 422, "empty"),
        ('{"pairs": [["秘密", "\\ud800"]]}', 422, "unicode"),
        ('{"pairs": [["秘密", NaN]]}', 422, "string"),
        ('{"pairs": 秘密', 422, "json"),
        ('{"pairs": [' + '["a", "b"],' * 4096 + '["a", "b"]]}', 422, "4096"),
        ("秘密" * 700_000, 413, "limit"),
    ],
    ids=["single", "blank", "surrogate", "number", "syntax", "batch", "body"],
)
def test_bad_requests_get_clear_errors_and_leave_no_text_in_the_log(client, log, body, status, message):
    reply = client.post("/score?q=secret", content=iter([body.encode()]), headers={"Content-Type": "application/json"})
    assert reply.status_code == status and message in reply.json()["detail"].lower()
    assert "秘密" not in log.read_text() and "secret" not in log.read_text()


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="Chromium and its driver are not installed")
def test_the_page(client):
    options = webdriver.ChromeOptions()
    flags = [
        "--headless",
        "--lang=en",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]
    for flag in flags + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:

        def submit(field, text, result):
            box = browser.find_element("id", field)
            box.clear()
            box.send_keys(text + "\n")
            return WebDriverWait(browser, 30).until(lambda _: browser.find_elements("css selector", result))

        browser.get(str(client.base_url))
        assert len(submit("second", "如何修改收货地址", "#map td")) == 9 * 9
        assert browser.find_element("id", "verdict").text.startswith("Similar")
        browser.find_element("id", "language").click()
        assert browser.find_element("id", "verdict").text.startswith("相似")
        assert submit("query", MARKUP, "article p")[0].text == MARKUP
        assert not browser.find_elements("css selector", "img")
        loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert all(url.startswith(str(client.base_url)) for url in loaded)
