"""One self-contained HTML page about a batch or an evaluation."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2

from shaperecall.atomic import replacing
from shaperecall.batch.answers import Answer
from shaperecall.batch.outputs import claim
from shaperecall.evaluate import Accuracy, Case, Robustness, Verdicts
from shaperecall.overlays.colours import DEFECTS, FAULT, css
from shaperecall.pictures.read import FilePath
from shaperecall.report.batch_summary import BatchSummary
from shaperecall.report.cards import FAILURES, STATUSES, Deck, answer_card, case_card, verdict_card
from shaperecall.report.summaries import Summary, of_evaluation
from shaperecall.text import counted

_RIGHT_CASES_SHOWN = 100
_LEGEND = {name: css(colour) for name, colour in (DEFECTS | {"other fault": FAULT}).items()}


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
    path, totals = claim(path, "report"), BatchSummary()
    with _deck(path) as deck:

        def add(answer: Answer) -> None:
            deck.add(answer_card(answer))
            totals.add(answer)

        def write(title: str) -> None:
            if totals.answered or not path.exists():
                _write(path, title, totals.summary(), deck, overlays=True, legend=_LEGEND if totals.faults else {})

        try:
            yield add
        except BaseException:
            if totals.answered:
                write(f"{title} (stopped early)")
            raise
        write(title)


def evaluation_report(
    result: Accuracy | Robustness | Verdicts, path: FilePath, *, title: str = "shaperecall evaluate"
) -> None:
    """Write a page with the tables, plots and worst cases of an evaluation.

    Parameters
    ----------
    result : Accuracy, Robustness or Verdicts
        From `shaperecall.evaluate`.
    path : path
        The HTML file. Only an earlier report is replaced.
    title : str
    """
    path = claim(path, "report")
    with _deck(path) as deck:
        if isinstance(result, Verdicts):
            cards, details = map(verdict_card, result.cases, result.answers), {"overlays": True, "legend": _LEGEND}
        else:
            cases, remark = _shown(result)
            cards, details = map(case_card, cases), {"remark": remark, "legend": {}}
        for card in cards:
            deck.add(card)
        _write(path, title, of_evaluation(result), deck, **details)


def _shown(result: Accuracy | Robustness) -> tuple[list[Case], str]:
    """The cases that get a card, and the words that say so."""
    if isinstance(result, Robustness):
        kept, count = len(result.failures), result.failure_count
        which = "all" if kept == count else f"the {kept:,} least damaged of the"
        return result.failures, f"Shown: {which} {counted(count, 'picture')} not named rightly." * bool(count)
    mistakes = sum(not case.right for case in result.cases)
    cases = result.worst[: mistakes + _RIGHT_CASES_SHOWN]
    return cases, f"Shown: every mistake, and the {len(cases) - mistakes} least sure of the right answers."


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
