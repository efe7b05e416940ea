"""What people and microscopes call channels."""

import re

ROLE_WORDS = {
    "nucleus": r"dapi|hoe?chst\d*|h33\d+|h3342|draq[57]|dna|nuc(?:lei|leus)?|to-?pro-?3",
    "protein": r"protein|antibody|target",
    "tubules": r"tubulin|(?:micro)?tubules?|mt",
    "er": r"er|calreticulin|reticulum",
    "skip": r"bf|bright[ _-]?field|dic|phase|trans(?:mitted|mission)?|td|tl|mono|esid|t-?pmt",
}
_ALEXA = r"(?:af|alexa(?:[ _-]?fluor)?[ _-]?)?"
DYE_WORDS = {
    "blue": rf"{_ALEXA}405(?:nm)?",
    "green": rf"[em]?[gy]fp|fitc|(?:m?neon)green|venus|cy2|{_ALEXA}488(?:nm)?",
    "far red": rf"cy5|far[ _-]?red|{_ALEXA}(?:633|640|647)(?:nm)?",
    "red": rf"m?rfp|m?cherry|tritc|cy3|(?:texas|tx|ds)[ _-]?red|rhodamine?"
    rf"|{_ALEXA}(?:546|555|561|568|594)(?:nm)?",
}
PLAIN_COLOURS = ("blue", "green", "red", "yellow")


def word(pattern: str) -> re.Pattern[str]:
    """Matches between separators, or straight after a channel's number, as in `w1DAPI`."""
    return re.compile(rf"(?:(?<![^\W_])|(?<=[whc]\d))(?:{pattern})(?![^\W_])", re.IGNORECASE)


CHANNEL_WORD = word("|".join((*ROLE_WORDS.values(), *DYE_WORDS.values(), *PLAIN_COLOURS)))
CHANNEL_NUMBER = re.compile(r"(?<![a-z])(?:(?:channel|chan|ch)[ _-]?\d{1,2}|w\d)(?!\d)", re.IGNORECASE)


def named(name: str, words: dict[str, str]) -> str:
    """The first of `words` that the name holds, or nothing."""
    return next((meaning for meaning, pattern in words.items() if word(pattern).search(name)), "")
