"""Writes the synthetic examples. No row is real: each is drawn from the distributions below."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

TAG_LOG_ODDS = {"billing": -1.0, "login": -1.6, "delivery": -2.0, "refund": -2.8, "outage": -3.4}


def search(rng: Generator, queries: int = 120, results: int = 25) -> pd.DataFrame:
    """Two rankers. The newer is the better, except on long queries."""
    query = np.repeat(np.arange(queries), results)
    is_long = (query % 4 == 0) * 1.0
    quality = rng.normal(size=len(query))
    return pd.DataFrame(
        {
            "query": [f"q{number}" for number in query],
            "doc": [f"d{number}" for number in rng.permutation(len(query))],
            "relevance": np.searchsorted([0.8, 1.4, 2.0], quality),
            "keywords": quality + rng.normal(0, 1.2, len(query)),
            "vectors": quality + rng.normal(0, 0.6 + 1.6 * is_long),
            "length": np.where(is_long, "long", "short"),
        }
    )


def tickets(rng: Generator, rows: int = 1500) -> pd.DataFrame:
    """Support tickets with tags. The model has learnt nothing about refunds."""
    true, scores = {}, {}
    for tag, log_odds in TAG_LOG_ODDS.items():
        chance = 1 / (1 + np.exp(-rng.normal(log_odds, 1.8, rows)))
        true[f"true_{tag}"] = (rng.random(rows) < chance).astype(int)
        scores[f"p_{tag}"] = rng.permutation(chance) if tag == "refund" else chance
    return pd.DataFrame(true | scores | {"channel": rng.choice(["chat", "email", "phone"], rows)})


def demand(rng: Generator, stores: int = 100, steps: int = 14) -> pd.DataFrame:
    """Forecasts whose error grows with the horizon, while their quantiles do not widen."""
    store, horizon = np.repeat(np.arange(stores), steps), np.tile(np.arange(1, steps + 1), stores)
    level = rng.uniform(80, 300, stores)[store]
    median = level + rng.normal(0, 2.5 * horizon)
    return pd.DataFrame(
        {
            "store": store,
            "horizon": horizon,
            "sold": (level + rng.normal(0, 15, len(store))).round(),
            "last_week": (level + rng.normal(0, 22, len(store))).round(),
            "q10": median - 20,
            "q50": median,
            "q90": median + 20,
        }
    )


def answers(rng: Generator, passages: int = 150, questions: int = 4) -> pd.DataFrame:
    """Two prompts on the same questions. Those about one passage are about as hard."""
    passage = np.repeat(np.arange(passages), questions)
    subject = rng.choice(["history", "law", "maths"], passages)[passage]
    ease = rng.normal(size=passages)[passage] + rng.normal(size=len(passage)) - (subject == "maths")
    grades = {
        prompt: np.where(ease + skill + rng.normal(0, 0.7, len(passage)) > 0, "pass", "fail")
        for prompt, skill in (("short_prompt", 0.7), ("worked_example", 1.1))
    }
    return pd.DataFrame(
        {"question": np.arange(len(passage)), "passage": passage, "subject": subject} | grades
    )


def claims(rng: Generator, policies: int = 12_000) -> pd.DataFrame:
    """Claims a year under two tariffs. The current one overlooks that young drivers claim twice as often."""
    driver = rng.choice(["young", "middle", "older"], policies, p=[0.2, 0.5, 0.3])
    years, vehicle = rng.uniform(0.1, 1, policies).round(2), np.exp(rng.normal(-1.8, 0.7, policies))
    rate = vehicle * np.where(driver == "young", 2, 1)
    return pd.DataFrame(
        {
            "claims": rng.poisson(rate * years),
            "years": years,
            "current": 1.2 * vehicle,
            "proposed": rate * np.exp(rng.normal(0, 0.1, policies)),
            "driver": driver,
        }
    )


def patients(rng: Generator, rows: int = 4000) -> pd.DataFrame:
    """The risk of a relapse in five years, which is too low at one clinic. Follow-up ends at random."""
    clinic, hazard = rng.choice(["east", "north", "south", "west"], rows), np.exp(rng.normal(-3, 1, rows))
    relapse = rng.exponential(1 / (hazard * np.where(clinic == "south", 2, 1)))
    followed = rng.uniform(0.5, 12, rows)
    return pd.DataFrame(
        {
            "relapsed": (relapse < followed).astype(int),
            "years": np.minimum(relapse, followed),
            "risk": 1 - np.exp(-5 * hazard),
            "clinic": clinic,
        }
    )


if __name__ == "__main__":
    for draw in (search, tickets, demand, answers, claims, patients):
        table = draw(np.random.default_rng(0)).round(3)
        table.to_csv(Path(__file__).with_name(f"synthetic_{draw.__name__}.csv"), index=False)
