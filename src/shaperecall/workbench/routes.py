"""The workbench's addresses: each checks what it is sent, and makes one call."""

import io
from pathlib import Path, PurePath
from typing import Any

from flask import Blueprint, Flask, Response, abort, current_app, request, send_file, send_from_directory
from werkzeug.exceptions import BadRequest, HTTPException
from xstatic.pkg import leaflet

from shaperecall import report
from shaperecall.errors import ShapeRecallError
from shaperecall.results import Box
from shaperecall.text import printable
from shaperecall.workbench import exports, starters, views
from shaperecall.workbench.bench import Bench
from shaperecall.workbench.decisions import Stroke
from shaperecall.workbench.guards import guard
from shaperecall.workbench.searches import Task
from shaperecall.workbench.sheets import MOST_SHEETS, Sheet
from shaperecall.workbench.tiles import TILE
from shaperecall.workbench.views import Json

UPLOAD_BYTES = 1 << 30  # of the files of one drop
_JSON_BYTES = 4 << 20
_FARTHEST = 1e6  # pixels; no sheet is as long
_WIDEST_BRUSH = 10_000  # pixels
_LONGEST_LABEL = 200
_FOLDERS = {
    "static": Path(__file__).parent / "static",
    "report": Path(report.__file__).parent / "templates",
    "leaflet": Path(leaflet.BASE_DIR),
}
_TYPES = {".js": "text/javascript", ".css": "text/css"}  # Windows' own table may say otherwise

pages, changes = Blueprint("pages", __name__), Blueprint("changes", __name__)


def application(bench: Bench, host: str, token: str) -> Flask:
    """The WSGI application, which answers only at ``http://host/token/``."""
    app = Flask(__name__, static_folder=None)
    app.config.update(BENCH=bench, MAX_CONTENT_LENGTH=_JSON_BYTES, MAX_FORM_PARTS=MOST_SHEETS)
    guard(app, host, token)
    for blueprint in (pages, changes):
        app.register_blueprint(blueprint, url_prefix=f"/{token}")
    app.register_error_handler(ShapeRecallError, lambda error: _problem(str(error), 422))
    app.register_error_handler(HTTPException, lambda error: _problem(error.description, error.code))
    return app


def _problem(message: str, status: int) -> Response:
    return Response(message.encode(errors="backslashreplace"), status, mimetype="text/plain")


def _bench() -> Bench:
    bench: Bench = current_app.config["BENCH"]
    return bench


@pages.get("/")
@pages.get("/<any(static, report, leaflet):folder>/<name>")
def _file(folder: str = "static", name: str = "index.html") -> Response:
    return send_from_directory(_FOLDERS[folder], name, mimetype=_TYPES.get(PurePath(name).suffix))


@pages.get("/<any(find, inspect):task>/state")
def _state(task: Task) -> Json | tuple[str, int]:
    if request.args.get("seen", type=int) == _bench().version:
        return "", 204
    return views.state(_bench(), task) | {"uploadBytes": UPLOAD_BYTES}


@pages.get("/<any(find, inspect):task>/sheets/<id>")
def _page(task: Task, id: str) -> Json:
    return views.page(_bench(), task, _bench().sheet(id))


@pages.get("/sheets/<id>")
def _size(id: str) -> Json:
    pyramid = _bench().pyramid(_bench().sheet(id))
    height, width = pyramid.pixels.shape[:2]
    return {"width": width, "height": height, "tile": TILE, "levels": len(pyramid.levels)}


@pages.get("/sheets/<id>/<int:level>/<int:column>/<int:row>.png")
def _tile(id: str, level: int, column: int, row: int) -> Response:
    return Response(_bench().pyramid(_bench().sheet(id)).tile(level, column, row) or abort(404), mimetype="image/png")


@pages.get("/examples")
def _examples() -> list[Json]:
    return views.examples(_bench(), _bench().label(request.args["label"]))


@pages.get("/review")
def _review() -> Json:
    label, lowest_first = _bench().label(request.args["label"]), request.args.get("order") == "lowest"
    return views.review(_bench(), label, lowest_first=lowest_first, most=request.args.get("most", 0, int))


@pages.get("/<any(find, inspect):task>/exports")
def _exports(task: Task) -> Json:
    pdfs = (sheet for sheet in _bench().sheets.by_id.values() if sheet.pdf and sheet.page.page == 1)
    return {"command": exports.command(_bench(), task), "pdfs": [[sheet.id, _marked_name(sheet)] for sheet in pdfs]}


@pages.get("/<any(find, inspect):task>/exports/<any(model, counts, hits):what>")
@pages.get("/<any(find, inspect):task>/exports/<any(markup):what>/<id>")
def _export(task: Task, what: str, id: str = "") -> Response:
    with (bench := _bench()).lock:
        if what == "model":
            name, content = Path(bench.work.path or exports.MODEL_NAME).name, exports.model(bench)
        elif what == "counts":
            name, content = "counts.csv", exports.counts(bench)
        elif what == "hits":
            name, content = "hits.csv" if task == "find" else "parts.csv", exports.hits(bench, task)
        else:
            name, content = _marked_name(bench.sheet(id)), exports.markup(bench, task, bench.sheet(id).source)
    return send_file(io.BytesIO(content), as_attachment=True, download_name=printable(name))


def _marked_name(sheet: Sheet) -> str:
    return f"{PurePath(sheet.page.file).stem}.marked.pdf"


@pages.post("/<any(find, inspect):task>/search")
def _search(task: Task) -> Json:
    """One sheet, maybe with the box that is in view; or else all."""
    sheets = [_sheet()] if _sent("sheet", str | None) else _bench().sheets.by_id.values()
    _bench().searches.ask(task, sheets, _box() if _sent("box", list | None) else None)
    return {}


@pages.post("/cancel")
def _cancel() -> Json:
    _bench().searches.cancel()
    return {}


@changes.before_request
def _take_turn() -> None:
    _bench().lock.acquire()
    request.environ["shaperecall.turn"] = True


@changes.teardown_request
def _end_turn(_: BaseException | None) -> None:
    if request.environ.pop("shaperecall.turn", False):
        _bench().changed()
        _bench().lock.release()


@changes.post("/files")
def _upload() -> Json:
    request.max_content_length = UPLOAD_BYTES
    files = request.files.getlist("files")
    return {"problems": _bench().sheets.receive((file.filename or "unnamed", file.stream) for file in files)}


@changes.post("/samples/<any(drawing, parts):which>")
def _sample(which: str) -> Json:
    write = starters.drawing if which == "drawing" else starters.parts
    return {"problems": _bench().sheets.open(write(_bench().folder / "samples"))}


@changes.post("/close")
def _close() -> Json:
    """One sheet's file, or else all."""
    bench = _bench()
    bench.sheets.close([_sheet().source] if _sent("sheet", str | None) else bench.sheets.files)
    bench.searches.prune(bench.sheets.by_id.values())
    return {}


@changes.post("/draw")
def _draw() -> Json:
    strokes = [_stroke(stroke) for stroke in _sent("strokes", list)]
    return {"remark": _bench().draw(_sheet(), _box(), _label(), strokes, _sent("instead", str | None))}


@changes.post("/decide/<any(accepted, rejected, 'left out', good):kind>")
def _decide(kind: Any) -> Json:
    return {"remark": _bench().decide(kind, _sheet(), _box(), _label())}


@changes.post("/withdraw")
def _withdraw() -> Json:
    _bench().work.commit(_bench().work.draft.without({_sent("id", str)}))
    return {}


@changes.post("/rename")
def _rename() -> Json:
    """To ``new``, or without it to nothing."""
    new = None if _sent("new", str | None) is None else _label("new")
    _bench().rename(_label(), new)
    return {}


@changes.post("/settings")
def _settings() -> Json:
    draft, score = _bench().work.draft, _sent("min_score", int | float)
    if not 0 <= score <= 1:
        raise ShapeRecallError("the least score must be from 0 to 1")
    _bench().work.commit(draft.with_settings({"min_score": score, "mirror": _sent("mirror", bool)}))
    return {}


@changes.post("/<any(undo, redo):way>")
def _step(way: str) -> Json:
    _bench().work.step(-1 if way == "undo" else 1)
    return {}


@changes.post("/afresh")
def _afresh() -> Json:
    _bench().start_afresh()
    return {}


@changes.post("/save")
def _save() -> Json:
    merged = _bench().work.save()
    return {"remark": "Another program had changed the model. Its changes and yours are saved." if merged else None}


def _sent(name: str, kind: Any) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        abort(400, f"{name} is missing, or of the wrong type")
    return body.get(name)


def _sheet() -> Sheet:
    return _bench().sheet(_sent("sheet", str))


def _label(name: str = "label") -> Any:
    label = _bench().label(_sent(name, str))
    if label not in _bench().work.taught.labels and not 0 < len(label) <= _LONGEST_LABEL:
        raise ShapeRecallError(f"give it a name, of at most {_LONGEST_LABEL} letters")
    return label


def _numbers(values: object, count: int) -> list[float]:
    numbers = isinstance(values, list) and all(isinstance(v, int | float) and abs(v) < _FARTHEST for v in values)
    if not (isinstance(values, list) and numbers and len(values) == count):
        abort(400, f"expected {count} numbers")
    return values


def _box() -> Box:
    x0, y0, x1, y1 = _numbers(_sent("box", list), 4)
    return x0, y0, x1, y1


def _stroke(sent: object) -> Stroke:
    match sent:
        case [int(width) | float(width), bool(erases), [_, *_] as points] if 0 < width <= _WIDEST_BRUSH:
            return Stroke(width, erases, [_numbers(point, 2) for point in points])
    raise BadRequest("expected a stroke's width, whether it erases, and its points")
