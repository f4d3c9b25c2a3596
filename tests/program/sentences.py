"""Generated sentences on three topics."""

import numpy as np
import pandas as pd

TOPICS = {
    "money": "bank card payment refund account transfer fee balance".split(),
    "weather": "rain sun cloud storm wind snow forecast frost".split(),
    "food": "bread soup cheese dinner recipe oven salad spice".split(),
}
COMMON = "the and is my it for that this with you have not please today again".split()


def make_sentences(rows, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(list(TOPICS), rows)
    words = ([*random.choice(TOPICS[label], 3), *random.choice(COMMON, 5)] for label in labels)
    return pd.DataFrame(
        {"text": [" ".join(random.permutation(own)) for own in words], "label": labels}
    )
