"""The server with a client that misbehaves."""

import json
import re
import signal

import pytest
from markdown_it import MarkdownIt

from tests.support import EXAMPLES, children_of, is_running, wait_until
from tests.support.wire import DOCUMENT, Wire, execute, framed

TEXT = (EXAMPLES / "matmul.mlir").read_text()
FOREVER = "func.func @main() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}\n"
HOVER = ("textDocument/hover", DOCUMENT | {"position": {"line": 14, "character": 16}})
PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, NOT_INITIALIZED = -32700, -32600, -32601, -32602, -32002
CANCELLED = -32800


@pytest.fixture(scope="module")
def server():
    with Wire().start() as wire:
        wire.open(TEXT)
        yield wire


def is_serving(server):
    return "%product : vector<2x2xf32>" in server.ask(*HOVER)["result"]["contents"]["value"]


def request(method, params=None):
    return json.dumps({"jsonrpc": "2.0", "id": "it", "method": method, "params": params}).encode()


@pytest.mark.parametrize(
    ("body", "id_", "code"),
    [
        (b"", None, PARSE_ERROR),
        (b"{\xff", None, PARSE_ERROR),
        (b"[" * 100_000, None, PARSE_ERROR),
        (b"[]", None, INVALID_REQUEST),
        (b'{"jsonrpc": "2.0", "id": [], "method": "shutdown"}', None, INVALID_REQUEST),
        (b'{"id": "it", "method": "shutdown"}', "it", INVALID_REQUEST),
        (b'{"jsonrpc": "2.0", "id": "it", "method": 3}', "it", INVALID_REQUEST),
        (request("initialize", {"capabilities": {}}), "it", INVALID_REQUEST),
        (request("textDocument/didClose", DOCUMENT), "it", INVALID_REQUEST),
        (request("no/such"), "it", NO_METHOD),
        (request("textDocument/moniker", HOVER[1]), "it", NO_METHOD),
        (request("textDocument/hover"), "it", INVALID_PARAMS),
        (request("textDocument/hover", DOCUMENT | {"position": {"line": -1, "character": 0}}), "it", INVALID_PARAMS),
        (request(*execute("nothing")), "it", INVALID_PARAMS),
        (request(*execute("run")), "it", INVALID_PARAMS),
        (request(*execute("run", "one")), "it", INVALID_PARAMS),
    ],
    ids=range(16),
)
def test_a_malformed_request_gets_an_error(server, body, id_, code):
    server.write(framed(body))
    assert server.answer(id_)["error"]["code"] == code
    assert is_serving(server)


@pytest.mark.parametrize(
    "data",
    [
        b"\r\nnoise\r\n\r\n",
        b"Content-Length: many\r\n\r\n",
        b"Content-Length: 99999999999999\r\n\r\n",
        b'Content-Length: 2\r\n\r\n{"too": "short"}',
        framed(b'{"jsonrpc": "2.0", "id": 12345, "result": null}'),
        framed(b'{"jsonrpc": "2.0", "id": 12345, "error": 3}'),
        framed(b'{"jsonrpc": "2.0", "method": "$/cancelRequest"}'),
        framed(b'{"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": 12345}}'),
        framed(b'{"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": 3}'),
        framed(b'{"jsonrpc": "2.0", "method": "workspace/didChangeConfiguration", "params": {"settings": [3]}}'),
    ],
    ids=range(10),
)
def test_noise_is_passed_over(server, data):
    server.write(data)
    assert is_serving(server)


def test_a_place_before_the_text_holds_nothing(server):
    assert server.ask(*execute("lanes", -1, -1))["result"] is None


def test_a_document_that_is_not_open_changes_nothing(server):
    other = {"textDocument": {"uri": (EXAMPLES / "matmul.mlir").as_uri(), "version": 1}}
    server.send("textDocument/didChange", other | {"contentChanges": [{"text": ""}]})
    server.send("textDocument/didClose", other)
    assert server.ask(HOVER[0], HOVER[1] | other)["result"] is None
    assert is_serving(server)


def test_requests_out_of_order():
    with Wire() as server:
        server.open(TEXT)
        assert server.ask(*HOVER)["error"]["code"] == NOT_INITIALIZED
        assert server.ask("initialize", 3)["error"]["code"] == INVALID_PARAMS
        assert server.start().ask(*HOVER)["result"] is None
        server.open(FOREVER)
        server.send(*execute("run", 0), id="run")
        server.send("$/cancelRequest", {"id": "run"})
        assert server.answer("run")["error"]["code"] == CANCELLED
        assert server.ask("shutdown", {})["result"] is None
        assert server.ask(*HOVER)["error"]["code"] == INVALID_REQUEST
        server.send("exit")
        assert server.process.wait(30) == 0


@pytest.mark.parametrize("end", ["input", signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_busy_server_ends_and_leaves_nothing(end):
    with Wire().start() as server:
        server.open(TEXT + FOREVER.replace("main", "forever"))
        assert "s_endpgm" in (code := server.ask(*execute("showPreview", 10))["result"]) or "s_setpc" in code
        server.send(*execute("run", TEXT.count("\n")), id="run")
        assert is_serving(server)
        (worker,) = children_of(server.process.pid)
        assert list(server.folder.iterdir())
        server.process.stdin.close() if end == "input" else server.process.send_signal(end)
        assert server.process.wait(30) == (-end if end == signal.SIGKILL else 1)
        wait_until(lambda: not is_running(worker))
        assert end == signal.SIGKILL or not list(server.folder.iterdir())
        assert "Traceback" not in server.new_log()


def test_the_server_ends_when_nobody_reads():
    with Wire(reads=False) as server:
        server.process.stdout.close()
        server.send("initialize", {"capabilities": {}}, id=1)
        assert (server.process.wait(30), server.new_log()) == (1, "")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace("//", "// é😀\ufffd\ud800\f", 1),
    ],
)
def test_texts_as_editors_send_them(server, save):
    def answers(text):
        server.open(text)
        asked = [
            HOVER,
            *((f"textDocument/{each}", DOCUMENT) for each in ("diagnostic", "foldingRange", "documentSymbol")),
        ]
        return [server.ask(*each)["result"] for each in asked]

    assert answers(save(TEXT)) == answers(TEXT)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ML\ufffdR\r\x01", "bytecode"),
        (TEXT.replace(" = ", "\u00a0= "), "no-break space"),
        ("%a = “x.y”() : () -> i8", "quotation mark"),
    ],
)
def test_the_cause_of_what_is_no_mlir_is_named(server, text, words):
    server.open(text)
    assert words in server.ask("textDocument/diagnostic", DOCUMENT)["result"]["items"][0]["message"]
    server.open(TEXT)


HOSTILE = "``` ` [go](command:quit) <img src=x> **b** <https://a.b> ![i](x)"
LINKED = f"""#a = "{HOSTILE}\\0A```\\0A[go](command:quit)"
!t = !my.type<"{HOSTILE}",
```
[go](command:quit)>
memref.global "private" @"{HOSTILE}" : memref<2xf32, "{HOSTILE}">
func.func @f(%x: f32, %t: !t, %e: tensor<2xf32, #a>) -> f32 {{
  %y = arith.addf %x, %x {{"{HOSTILE}" = #a}} : f32
  "{HOSTILE}"(%y) ({{ ^bb0(%in: f32): "my.end"(%in) : (f32) -> () }}) : (f32) -> ()
  return %y : f32
}}
func.func @"{HOSTILE} "(%t: !t, %e: tensor<2xf32, #a>) {{
  %c = arith.constant 1.0 : f32
  %r = call @f(%c, %t, %e) : (f32, !t, tensor<2xf32, #a>) -> f32
  vector.print str "{HOSTILE}"
  return
}}
func.func @g(%x: f32) -> f32 {{
  %y = arith.negf %x : f32
  return %y : f32
}}
func.func @"{HOSTILE}  "() {{
  %c = arith.constant 1.0 : f32
  %r = call @g(%c) : (f32) -> f32
  return
}}
gpu.module @m {{
  gpu.func @k() kernel {{
    %i = gpu.thread_id x
    "{HOSTILE}"(%i) : (index) -> ()
    gpu.return
  }}
}}
"""


def test_the_users_text_never_becomes_a_link_or_html_in_a_hover(server):
    server.open(LINKED)
    shown = set()
    for line, content in enumerate(LINKED.splitlines()):
        for word in re.finditer(r"[%@#!\"]|\b[a-z]+[.<]", content):
            at = DOCUMENT | {"position": {"line": line, "character": word.start()}}
            if found := server.ask("textDocument/hover", at)["result"]:
                shown.add(found["contents"]["value"])
    server.open(TEXT)
    pages = [MarkdownIt().render(each) for each in shown]
    in_prose = [page for page in pages if "command:quit" in re.sub(r"(?s)<pre>.*?</pre>", "", page)]
    assert len(in_prose) >= 3 and sum("command:quit" in page for page in pages) >= 8
    assert [page for page in pages if re.search(r"<(a|img)\b|<strong>b<", page)] == []
