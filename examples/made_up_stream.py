"""Eight weeks of made-up posts, in which talk of side effects jumps in the last week.

python examples/made_up_stream.py > posts.jsonl
"""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

START = datetime(2024, 9, 2, tzinfo=UTC)
WEEKS = 8
END = START.date() + timedelta(weeks=WEEKS, days=-1)
POSTS_A_DAY = 14

BRANDS = ["Pfizer vaccine", "Moderna vaccine", "booster", "new vaccine"]
PEOPLE = ["aunt", "neighbour", "brother", "best friend", "coworker", "dad", "cousin", "mum"]
# Each kind of post has a weight, its first sentences and its last ones.
KINDS = {
    "side effects": (
        3,
        [
            "My {person} got blood clots after the {brand}.",
            "My {person} has had chest pain ever since the {brand}.",
            "The {brand} put my {person} in hospital with heart trouble.",
            "More reports of severe reactions to the {brand} today.",
        ],
        ["These shots are hurting people.", "It is not safe. Don't take it.", "Never again for me."],
    ),
    "rushed": (
        3,
        ["They skipped the long-term trials for the {brand}.", "The {brand} was rushed out in months."],
        ["I won't be a guinea pig.", "No way am I taking something untested.", "Hard pass from me."],
    ),
    "mandates": (
        2,
        [
            "My {person} could be fired for refusing the {brand}.",
            "Nobody should be forced to take the {brand}.",
        ],
        ["No mandates, no vaccine passports.", "My body, my choice. I refuse.", "I will not comply."],
    ),
    "profit": (
        2,
        [
            "Big pharma makes billions from the {brand}.",
            "Drug companies can't even be sued over the {brand}.",
        ],
        ["It is all about profit.", "Why would I trust them?", "They won't get a cent from me."],
    ),
    "glad": (
        14,
        [
            "Got the {brand} today!",
            "My {person} finally had the {brand}.",
            "Just booked the {brand} for Friday.",
        ],
        ["So grateful to the nurses.", "What a relief!", "Please get yours too.", "Thank you, science!"],
    ),
    "news": (
        12,
        [
            "The town clinic offers the {brand} from Monday.",
            "A delivery of the {brand} reached pharmacies today.",
        ],
        ["Opening hours are 9 to 5.", "Details are on the council's website.", "Booking opens at noon."],
    ),
    "japanese": (
        4,
        ["今日ワクチンを打ってきた。", "明日はモデルナの予約の日。", "母がファイザーのワクチンを受けた。"],
        ["これで少し安心、うれしい！", "副反応がちょっと怖い。", "腕が痛いけど元気です。"],
    ),
}


def made_up_stream() -> Iterator[dict[str, str]]:
    chance = random.Random(1)
    for day in range(7 * WEEKS):
        weights = {kind: weight for kind, (weight, _, _) in KINDS.items()}
        if day >= 7 * (WEEKS - 1):
            weights["side effects"] *= 7
        count = round(POSTS_A_DAY * sum(weights.values()) / 40) + chance.randint(-3, 3)
        for number, kind in enumerate(chance.choices(list(weights), list(weights.values()), k=count)):
            text = " ".join(map(chance.choice, KINDS[kind][1:]))
            yield {
                "id": f"{day}-{number}",
                "text": text.format(person=chance.choice(PEOPLE), brand=chance.choice(BRANDS)),
                "created_at": (START + timedelta(days=day, minutes=chance.randrange(24 * 60))).isoformat(),
            }


if __name__ == "__main__":
    for post in made_up_stream():
        print(json.dumps(post))
