"""Results as Markdown, ready for the docs."""

import pandas as pd


def print_table(table: pd.DataFrame, float_format: str) -> None:
    cells = table.map(lambda value: format(value, float_format) if isinstance(value, float) else str(value))
    for row in [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]:
        print(f"| {' | '.join(row)} |")
    print()


def print_verdict(met: bool, claim: str) -> None:
    print(f"- {'Met' if met else 'MISSED'}: {claim}")
