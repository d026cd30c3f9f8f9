"""How two things compare, in words that need no glossary."""

from cjlink.report.text import percent

LOGIT = "A logit is the scale's unit: an item that leads by one wins about 73% of its pairs."


def finding(
    first: str, second: str, higher: str, chance: float, *, clear: bool, sets: bool = True
) -> str:
    """`first` leads, and `chance` is its chance of winning a pair."""
    if clear:
        said = f"{first} is {higher} than {second}."
    else:
        said = f"{first} and {second} do not clearly differ."
    winner = f"A random item of {first}" if sets else first
    loser = f"one of {second}" if sets else second
    return f"{said} {winner} is {percent(chance)} likely to be judged {higher} than {loser}."
