"""optrank predict"""

import sys
import tempfile
from pathlib import Path

import click

from optrank.cli.options import INPUT, OUTPUT, check_output, json_option, reading_options
from optrank.cli.output import say
from optrank.terminal import progress


@click.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option("--out", type=OUTPUT, help="Write to this file instead of standard output.")
@click.option("--sort", is_flag=True, help="Put the best rows first.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the best N rows, the best first.")
@reading_options
@json_option
def predict(
    model: Path, data: Path, out: Path | None, sort: bool, top: int | None, reading: dict, as_json: bool
) -> None:
    """Score a table's rows with a saved model.

    Prints DATA as CSV with three more columns: score, rank (1 is the best) and the predicted label. Columns are
    matched by name, and all of DATA's columns and rows are kept, in their order.

    \b
    Examples:
      optrank predict model.json new.csv > scored.csv
      optrank predict model.json new.xlsx --top 20
    """
    from optrank.cli.estimators import input_of
    from optrank.saved import load_scorer
    from optrank.tables import open_rows
    from optrank.tables.scored import ScoredRows
    from optrank.tables.writing import atomic

    check_output(out, model, data)
    scorer = load_scorer(model)
    columns, schema = input_of(scorer)
    with tempfile.TemporaryFile() as spool:
        with open_rows(data, columns, schema, **reading) as rows, progress("Scoring") as update:
            scored = ScoredRows(spool, rows.header, schema.labels, as_json)
            for block, X in rows:
                scored.add(block, scorer.decision_function(X))
                update(f"line {block.lines[-1]:,}")
        for note in rows.notes:
            say(note)
        text = scored.text(best_first=sort or top is not None, top=top)
        if out is None:
            sys.stdout.buffer.writelines(text)
        else:
            with atomic(out) as temporary, temporary.open("wb") as file:
                file.writelines(text)
