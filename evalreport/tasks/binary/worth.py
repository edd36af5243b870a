"""What flagging rows is worth."""

COST_FACTORS = (0.5, 2.0)  # the other costs that the report tries


def net_benefit(tp: float, fp: float, threshold: float) -> float:
    """Positives caught, less false alarms priced at the threshold's odds (Vickers and Elkin, 2006)."""
    return tp - fp * (threshold / (1 - threshold))


def net_value(tp: float, fp: float, *, cost: float, value: float) -> float:
    """What the positives caught are worth, less what all the flags cost."""
    return value * tp - cost * (tp + fp)


def break_even(cost: float, value: float) -> float:
    """The probability above which a flag pays."""
    return float(f"{cost / value:.15g}")  # so that 0.3 / 1.5 is the threshold 0.2
