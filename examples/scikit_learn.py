"""Writes digits.csv (multiclass) and diabetes.csv (regression) from data that scikit-learn ships.

Every row is predicted by a model that did not train on it. Needs: pip install scikit-learn
"""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import cross_val_predict

HERE = Path(__file__).parent


def digits() -> pd.DataFrame:
    """Cross-validated class probabilities for the handwritten digits."""
    pixels, digit = load_digits(return_X_y=True)
    chances = cross_val_predict(LogisticRegression(max_iter=2000), pixels / 16, digit, method="predict_proba")
    return pd.DataFrame({"label": digit} | {f"prob_{n}": chances[:, n].round(8) for n in range(10)})


def diabetes() -> pd.DataFrame:
    """Two models' cross-validated predictions of the disease's progression."""
    scaled, progression = load_diabetes(return_X_y=True)
    models = {"ridge": RidgeCV(), "forest": RandomForestRegressor(min_samples_leaf=5, random_state=0)}
    predicted = {
        name: cross_val_predict(model, scaled, progression).round(1) for name, model in models.items()
    }
    age = load_diabetes(as_frame=True, scaled=False).data.age.astype(int)
    return pd.DataFrame({"age": age, "progression": progression.astype(int), **predicted})


if __name__ == "__main__":
    digits().to_csv(HERE / "digits.csv", index=False)
    diabetes().to_csv(HERE / "diabetes.csv", index=False)
