"""Makes predictions from your own copy of UCI Bank Marketing (Moro, Rita and Cortez).

Usage: python examples/bank.py bank-full.csv predictions.csv. Needs: pip install scikit-learn
"""

import argparse

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def main() -> None:
    """Fit on the bank's calls and write the predictions."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="bank-full.csv or bank-additional-full.csv, as UCI publishes it")
    parser.add_argument("predictions", help="the CSV to write")
    paths = parser.parse_args()
    try:
        calls = pd.read_csv(paths.data, sep=None, engine="python")
    except OSError as error:
        parser.error(f"cannot read {paths.data}: {error.strerror}")
    if missing := {"y", "job", "contact"} - set(calls):
        parser.error(f"{paths.data} lacks the columns {sorted(missing)}. Is it the Bank Marketing table?")

    # A call's length is known only once it has ended, and by then so is the answer.
    calls = calls.drop(columns="duration", errors="ignore")
    train, test = train_test_split(calls, test_size=0.3, random_state=0)
    encode = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = make_pipeline(encode, LogisticRegression(max_iter=2000)).fit(train.drop(columns="y"), train.y)
    chance = model.predict_proba(test.drop(columns="y"))[:, 1]
    test[["y", "job", "contact"]].assign(p=chance).to_csv(paths.predictions, index=False)
    rate = (train.y == "yes").mean()
    print(f"Next: evalreport build {paths.predictions} --baseline {rate:.6f} --by job --by contact")


if __name__ == "__main__":
    main()
