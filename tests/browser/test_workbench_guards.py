"""The workbench answers only its own page, serves only what was opened, and refuses what makes no sense."""

import http.client
import json
import socket
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

import shaperecall as sr
from shaperecall import samples
from shaperecall.workbench import running, sheets
from shaperecall.workbench.routes import UPLOAD_BYTES

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def address():
    Image.fromarray(samples.parts()["key"]).save("key.png")
    with running(pictures="key.png", folder="work") as address:
        yield urlsplit(address)


def ask(address, path, body=None, headers=JSON):
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        path = path if path.startswith("/") else address.path + path
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def open_sheets(address):
    return json.loads(ask(address, "find/state")[1])["sheets"]


def test_it_listens_on_loopback_and_needs_the_token(address):
    assert address.hostname == "127.0.0.1"
    assert ask(address, "")[0] == 200
    for path in ("/", "/find/state", "/static/main.js", f"{address.path[:-2]}/find/state", "/%C3%A9/"):
        assert ask(address, path)[0] == 403


def test_another_host_or_origin_is_refused(address):
    assert ask(address, "find/state", headers={"Host": f"rebound.test:{address.port}"})[0] == 403
    for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
        assert ask(address, "close", "{}", JSON | {"Origin": origin})[0] == 403
    assert ask(address, "close", "{}", {"Content-Type": "text/plain"})[0] == 415
    assert len(open_sheets(address)) == 1
    assert ask(address, "close", "{}", JSON | {"Origin": f"http://{address.netloc}"})[0] == 200
    assert open_sheets(address) == []
    assert Path("key.png").exists()


def test_only_what_was_opened_is_served(address):
    (sheet,) = open_sheets(address)
    assert ask(address, f"sheets/{sheet['id']}/0/0/0.png")[1].startswith(b"\x89PNG")
    for path in ("sheets/key.png", f"sheets/{sheet['id']}/0/1/0.png", "static/../routes.py", "static/..%2Froutes.py"):
        assert ask(address, path)[0] in (404, 422)


def upload(address, name):
    head = f'--x\r\nContent-Disposition: form-data; name="files"; filename="{name}"\r\n\r\n'.encode()
    body = head + Path("key.png").read_bytes() + b"\r\n--x--\r\n"
    return json.loads(ask(address, "files", body, {"Content-Type": "multipart/form-data; boundary=x"})[1])["problems"]


def test_the_name_of_an_upload_is_only_text_and_uploads_have_limits(address, monkeypatch):
    assert upload(address, "../../escaped.png") == []
    assert open_sheets(address)[1]["file"] == "../../escaped.png"
    assert not list(Path.cwd().parent.glob("**/escaped.png"))
    assert ask(address, "files", b"", {"Content-Length": str(UPLOAD_BYTES + 1)})[0] == 413
    monkeypatch.setattr(sheets, "MOST_SHEETS", 2)
    assert "past the limit of 2 pages" in upload(address, "third.png")[0]
    assert len(list(Path("work/uploads").iterdir())) == 1


@pytest.mark.parametrize(
    "wrong",
    [
        {"box": [0, 0, 50]},
        {"box": [0, 0, float("nan"), 50]},
        {"box": [500, 500, 600, 600]},
        {"label": "  "},
        {"label": 7},
        {"sheet": "key.png"},
        {"strokes": [[5, False, []]]},
    ],
)
def test_a_senseless_box_changes_nothing(address, wrong):
    sent = {"sheet": open_sheets(address)[0]["id"], "box": [0, 0, 160, 160], "label": "key", "strokes": []}
    assert ask(address, "draw", json.dumps(sent | wrong))[0] in (400, 422)
    assert json.loads(ask(address, "find/state")[1])["undo"] is False


def test_a_start_that_cannot_work_names_its_cause(address):
    with pytest.raises(sr.ShapeRecallError, match="another workbench"), running(folder="work"):
        pass
    with pytest.raises(sr.ShapeRecallError, match=r"key\.png"), running("key.png", folder="other"):
        pass
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(sr.ShapeRecallError, match="cannot listen"):
        running(port=taken.getsockname()[1], folder="other").__enter__()
