"""One self-contained HTML page about a batch or an evaluation."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2

from shaperecall.atomic import replacing
from shaperecall.batch.answers import Answer
from shaperecall.batch.outputs import claim
from shaperecall.evaluate import Accuracy, Case, Robustness
from shaperecall.overlays.colours import DEFECTS, FAULT, css
from shaperecall.pictures.read import FilePath
from shaperecall.report.cards import FAILURES, STATUSES, Card, Deck, answer_card, case_card
from shaperecall.report.summaries import Summary, of_evaluation
from shaperecall.report.totals import Totals

_RIGHT_CASES_SHOWN = 100


@contextmanager
def batch_report(path: FilePath, *, title: str = "shaperecall") -> Iterator[Callable[[Answer], None]]:
    """Collect a batch's answers, and write their page at the end, or when the batch is stopped.

    Run the batch with ``previews=True`` to get pictures on the page. An earlier report is kept if no picture could
    be read.

    Parameters
    ----------
    path : path
        The HTML file. Only an earlier report is replaced.
    title : str

    Yields
    ------
    callable
        Adds one `Answer`.
    """
    path, totals = claim(path, "report"), Totals()
    with _deck(path) as deck:

        def add(answer: Answer) -> None:
            deck.add(answer_card(answer))
            totals.add(answer)

        def write(title: str) -> None:
            if totals.answered or not path.exists():
                legend = {name: css(colour) for name, colour in (DEFECTS | {"other fault": FAULT}).items()}
                _write(path, title, totals.summary(), deck, overlays=True, legend=legend if totals.faults else {})

        try:
            yield add
        except BaseException:
            if totals.answered:
                write(f"{title} (stopped early)")
            raise
        write(title)


def evaluation_report(result: Accuracy | Robustness, path: FilePath, *, title: str = "shaperecall evaluate") -> None:
    """Write a page with the tables, plots and worst cases of an evaluation.

    Parameters
    ----------
    result : Accuracy or Robustness
        From `shaperecall.evaluate`.
    path : path
        The HTML file. Only an earlier report is replaced.
    title : str
    """
    path = claim(path, "report")
    if isinstance(result, Robustness):
        cases, remark = result.failures, ""
    else:
        mistakes = sum(not case.right for case in result.cases)
        cases = result.worst[: mistakes + _RIGHT_CASES_SHOWN]
        remark = f"Shown: every mistake, and the {len(cases) - mistakes} least sure of the right answers."
    with _deck(path) as deck:
        for case in cases:
            deck.add(_named_card(case))
        _write(path, title, of_evaluation(result), deck, remark=remark, legend={})


def _named_card(case: Case) -> Card:
    if case.right:
        return case_card(case, "right", str(case.label))
    if case.answer is None:
        return case_card(case, "refused", f"{case.label}, given no label")
    return case_card(case, "wrong", f"{case.label}, taken for {case.answer}")


@contextmanager
def _deck(path: Path) -> Iterator[Deck]:
    with tempfile.TemporaryFile("w+", dir=path.parent) as spool:
        yield Deck(spool)


def _write(path: Path, title: str, summary: Summary, deck: Deck, **details: object) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("shaperecall.report"), autoescape=True)
    parts = templates.get_template("page.html").generate(
        title=title, summary=summary, cards=deck.lines(), statuses=STATUSES, failures=FAILURES, **details
    )
    with replacing(path, "w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(parts)
