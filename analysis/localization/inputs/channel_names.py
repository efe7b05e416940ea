"""What people and microscopes call channels."""

import re

from analysis.core.terms import meaning_of

NUCLEAR_DYES = r"dapi|hoe?chst\d*|h33\d+|h3342|draq[57]|to[ -]?pro[ -]?3"
# Each is also a part of some protein's name (ER-alpha, DNA-PK, trans-Golgi), so only a whole term counts.
ROLE_TERMS = {
    r"dna|nuc(?:lei|leus|lear)?": "nucleus",
    r"protein|antibody|target": "protein",
    r"(?:(?:alpha|beta|a|b|α|β)[ -])?tubulin|(?:micro)?tubules?|mt": "tubules",
    r"er|calreticulin|(?:endoplasmic[ _-])?reticulum": "er",
    r"(?:tl[ _-])?(?:bf|bright[ _-]?field|dic|phase(?:[ _-]?contrast)?|dpc)|transmi(?:tted(?: light)?|ssion)"
    r"|trans(?:illumination)?|td|tl|mono|esid|t[ -]?pmt": "skip",
}
_ALEXA = r"(?:af|alexa(?:[ _-]?fluor)?[ _-]?)?"
DYE_WORDS = {
    "blue": rf"{_ALEXA}405(?:nm)?",
    "green": rf"[em]?[gy]fp|fitc|(?:m?neon)green|venus|cy2|{_ALEXA}488(?:nm)?",
    "far red": rf"cy5|far[ _-]?red|{_ALEXA}(?:633|640|647)(?:nm)?",
    "red": rf"m?rfp|m?cherry|(?:td[ _-]?)?tomato|m?scarlet|tritc|cy3|(?:texas|tx|ds)[ _-]?red|rhodamine?"
    rf"|{_ALEXA}(?:546|555|561|568|594)(?:nm)?",
}
PLAIN_COLOURS = ("blue", "green", "red", "yellow")


def word(pattern: str) -> re.Pattern[str]:
    """Matches between separators, or straight after a channel's number, as in `w1DAPI`."""
    return re.compile(rf"(?:(?<![^\W_])|(?<=[whc]\d))(?:{pattern})(?![^\W_])", re.IGNORECASE)


_DYES = "|".join((*DYE_WORDS.values(), *PLAIN_COLOURS))
CHANNEL_WORD = word("|".join((_DYES, NUCLEAR_DYES, *ROLE_TERMS)))
CHANNEL_NUMBER = re.compile(r"(?<![a-z])(?:(?:channel|chan|ch)[ _-]?\d{1,2}|w\d)(?!\d)", re.IGNORECASE)


def named(name: str, words: dict[str, str]) -> str:
    """The first of `words` that the name holds, or nothing."""
    return next((meaning for meaning, pattern in words.items() if word(pattern).search(name)), "")


def role_named(name: str) -> str:
    """The role that a channel's name states, apart from its dye and its number; or nothing."""
    if word(NUCLEAR_DYES).search(name):
        return "nucleus"
    rest = word(rf"{_DYES}|anti|stain|marker|tracker|[ct]\d|\d{{3}}").sub(" ", CHANNEL_NUMBER.sub(" ", name))
    return meaning_of(re.sub(r"[(),]", " ", rest), ROLE_TERMS) or ""
