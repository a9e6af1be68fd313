"""Rewrites COVID posts as posts about other vaccines, so that models don't lean on brand names."""

import random
import re

_MAKER = r"(?:pfizer(?:\s*[-/]?\s*biontech)?|biontech|moderna|(?:oxford\s*[-/]?\s*)?astra\s?zeneca|johnson\s*(?:&|&amp;|and)\s*johnson|j\s*(?:&|&amp;)\s*j|novavax|AZ)"  # noqa: E501
_DISEASE = r"(?:covid(?:\s*[-_]?\s*19)?|corona\s?virus|corona|c19)"
_PRODUCT = r"(?=\s*(?:vaccin|vax|jab|shot))"
_COVID_WORDS = re.compile(
    rf"(?<![@\w])(?:(?P<vaccine>(?:{_MAKER}\s*)?{_DISEASE}{_PRODUCT}|{_MAKER}{_PRODUCT})"
    rf"|(?P<maker>{_MAKER})|(?P<disease>{_DISEASE}))\b",
    re.IGNORECASE,
)
_OTHERS = (
    {"vaccine": "MMR", "disease": "measles", "maker": "Merck"},
    {"vaccine": "measles", "disease": "measles", "maker": "GSK"},
    {"vaccine": "flu", "disease": "flu", "maker": "Sanofi"},
    {"vaccine": "flu", "disease": "influenza", "maker": "GSK"},
    {"vaccine": "HPV", "disease": "HPV", "maker": "Merck"},
    {"vaccine": "Gardasil", "disease": "HPV", "maker": "Merck"},
)


def swap_vaccine(text: str, rng: random.Random) -> str:
    other = rng.choice(_OTHERS)
    return _COVID_WORDS.sub(lambda match: other[str(match.lastgroup)], text)
