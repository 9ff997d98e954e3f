"""Items that a search server refuses within a bulk request."""

import json
import threading
from base64 import b64encode
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

import kgrec
from tests.stores.test_annotations import documents


class Busy(BaseHTTPRequestHandler):
    """Passes requests on to the real server, but answers 429 for the item "b" as long as it has refusals left."""

    def forward(self):
        proxy, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        proxy.logins.add(self.headers["Authorization"])
        ids, refusing = [], False
        if "_bulk" in self.path:
            lines = body.splitlines(keepends=True)
            ids = [json.loads(line)["index"]["_id"] for line in lines[::2]]
            proxy.bulks.append(sorted(ids))
            if refusing := "b" in ids and len(proxy.bulks) <= proxy.refusals:
                at = 2 * ids.index("b")
                lines[at : at + 2] = [b'{"delete": {"_id": "nothing"}}\n']
                body = b"".join(lines)
        real = HTTPConnection("127.0.0.1", proxy.target)
        real.request(
            self.command, self.path, body, {k: self.headers[k] for k in ("Accept", "Content-Type") if k in self.headers}
        )
        response = real.getresponse()
        answer = response.read()
        real.close()
        if refusing:
            parsed = json.loads(answer) | {"errors": True}
            parsed["items"][ids.index("b")] = {"index": {"status": 429, "error": {"reason": "queue is full"}}}
            answer = json.dumps(parsed).encode()
        self.send_response(response.status)
        for name in ("Content-Type", "X-Elastic-Product"):
            self.send_header(name, response.getheader(name, ""))
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_HEAD = do_POST = do_PUT = forward


@pytest.fixture(params=["opensearch", "elasticsearch"])
def server(request):
    return request.param


@pytest.fixture
def proxy(cluster, new_urls, server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Busy) as proxy:
        proxy.target, proxy.bulks, proxy.logins = cluster[server].port, [], set()
        url = new_urls(server)["annotations"]
        proxy.url = url.replace(f"127.0.0.1:{proxy.target}", f"ann:p%40ss@127.0.0.1:{proxy.server_port}")
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.shutdown()


def test_an_item_refused_with_429_is_sent_again_alone(proxy, tmp_path):
    proxy.refusals, rows = 2, documents(("a", "A", ""), ("b", "B", ""), ("c", "C", ""))
    with kgrec.open(tmp_path, annotations=proxy.url) as ws:
        ws.stores.annotations.put_documents(rows)
        assert ws.stores.annotations.documents().equals(rows)
    assert proxy.bulks == [["a", "b", "c"], ["b"], ["b"]]
    assert proxy.logins == {"Basic " + b64encode(b"ann:p@ss").decode()}


def test_retries_end(proxy, tmp_path):
    proxy.refusals = 1000
    with (
        kgrec.open(tmp_path, annotations=proxy.url, retry_seconds=0.2) as ws,
        pytest.raises(kgrec.WorkspaceError, match="429 queue is full"),
    ):
        ws.stores.annotations.put_documents(documents(("b", "B", "")))


def test_an_item_refused_with_400_is_reported(new_urls, server, tmp_path):
    with kgrec.open(tmp_path, **new_urls(server)) as ws:
        store = ws.stores.annotations
        not_text = documents(("odd", "", "")).with_columns(title=pl.struct("text"))
        with pytest.raises(kgrec.WorkspaceError, match="refused 1 of the items, such as 'odd': 400"):
            store.put_documents(not_text)
