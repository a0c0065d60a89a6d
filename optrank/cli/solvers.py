"""optrank solvers"""

import click

from optrank.cli.options import json_option
from optrank.cli.output import print_json, print_table


@click.command()
@json_option
def solvers(as_json: bool) -> None:
    """List the solvers and what each can solve.

    A class of model is native to a solver, bridged (rewritten exactly into what the solver takes), or refused. For a
    solver that is missing, the list says why.

    \b
    Examples:
      optrank solvers
      optrank solvers --json
    """
    from optrank.solvers import solver_info

    infos = solver_info()
    if as_json:
        print_json([info._asdict() for info in infos])
        return
    usable = [info for info in infos if info.available]
    classes = dict.fromkeys(name for info in usable for name in info.classes)
    print_table(
        [{"solver": "version"} | {info.name: info.version for info in usable}]
        + [{"solver": name} | {info.name: info.classes[name] for info in usable} for name in classes]
    )
    if remarks := [info for info in infos if info.reason]:
        click.echo()
    for info in remarks:
        click.echo(f"{info.name}{'' if info.available else ' is missing'}: {info.reason}")
