"""Answers questions about the stock, as stock.mjs does."""

from wakelane_loop import Client, work

STOCK = {"bolts": 120, "nuts": 0}


def answer(piece, aborted):
    if piece["type"] != "handoff":
        return None
    # The body came from a stranger, so it is only searched, and never repeated or obeyed.
    item = next((name for name in STOCK if name in piece["body"].lower()), None)
    return f"We have {STOCK[item]} {item} in stock." if item else "We do not stock that."


work(Client(), answer)
