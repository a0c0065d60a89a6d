"""optrank sample"""

import sys

import click

# Each category's true effect on the odds of a sale.
INDUSTRIES = {"software": 1.0, "finance": 1, "health": 1, "energy": 1, "retail": -1, "farming": -1, "tourism": -1}
SOURCES = {"referral": 0.8, "webinar": 0.8, "trade fair": 0.8, "web form": -0.8, "advert": -0.8, "cold call": -0.8}
CITIES = {"Zürich": 0.4, "Malmö": 0.4, "Lyon": 0.4, "Kraków": -0.4, "Málaga": -0.4, "Leeds": -0.4}


@click.command()
@click.option("--rows", type=click.IntRange(1, 10**7), default=600, show_default=True, help="How many leads.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Another seed, other leads.")
def sample(rows: int, seed: int) -> None:
    """Print made-up sales leads to try things on.

    The column `bought` is the target.

    \b
    Examples:
      optrank sample > leads.csv
      optrank sample --seed 1 > new.csv
    """
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(seed)
    leads = pd.DataFrame({"lead_id": [f"L{seed}-{number:04}" for number in range(1, rows + 1)]})
    odds = random.logistic(size=rows)
    for name, effects in {"industry": INDUSTRIES, "source": SOURCES, "city": CITIES}.items():
        leads[name] = random.choice(list(effects), rows)
        odds += leads[name].map(effects).to_numpy()
    leads["minutes_on_site"] = minutes = random.gamma(4, 5, rows).round(1)
    leads["days_since_contact"] = days = random.integers(0, 90, rows)
    # A lead is warmest about a month after the first contact.
    odds += 0.12 * (minutes - 20) + 3.5 * np.exp(-(((days - 35) / 20) ** 2)) - 2.5
    leads["bought"] = np.where(odds > 0, "yes", "no")
    leads.to_csv(sys.stdout.buffer, index=False)
