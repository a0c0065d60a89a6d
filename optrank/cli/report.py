"""optrank report"""

from pathlib import Path

import click

from optrank.cli.options import comma_list, json_option
from optrank.cli.output import print_json, say


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), metavar="DIR")
@click.option("--figures", multiple=True, callback=comma_list, metavar="pdf,svg", help="Save the figures too.")
@click.option("--shift", default=1.0, metavar="S", show_default=True, help="Seconds added in geometric means.")
@click.option("--penalty", default=1.0, show_default=True, help="An unsolved run counts as this times its limit.")
@json_option
def report(folder: Path, figures: list[str], shift: float, penalty: float, as_json: bool) -> None:
    """Write a study's report.html, runs.csv and tables.tex in DIR.

    \b
    Examples:
      optrank report results
      optrank report results --figures pdf --shift 10 --penalty 2
    """
    from optrank.cli.standings import print_standings
    from optrank.study import Report

    found = Report(folder, shift=shift, penalty=penalty)
    page = found.write([kind.lower() for kind in figures])
    if as_json:
        rankings = [
            {
                "problem": ranking.problem,
                "instances": ranking.instances,
                "answer": ranking.answer,
                "contenders": ranking.summary.reset_index().to_dict("records"),
                "virtual_best": ranking.virtual_best,
            }
            for ranking in found.rankings
        ]
        print_json({"report": page, "shift": shift, "penalty": penalty, "rankings": rankings})
    else:
        print_standings(found)
    say(f"\nThe report is {page}")
