"""A made-up vocabulary, so that no name or text can be taken for a real one."""

from numpy.random import Generator

from rowhop_core.distributions import below
from rowhop_loader.snb.synthetic.draws import falling

_ONSETS = [*"bdfghjklmnprstvz", "br", "dr", "kl", "sh", "st", "th"]
_VOWELS = [*"aaaaeeeeiiiooouu", "ai", "ou", "é", "ö"]
_CODAS = ["", "", "", "", "l", "m", "n", "r", "s"]
_SYLLABLES = [o + v + c for o in _ONSETS for v in _VOWELS for c in _CODAS]

STOCK_REPLIES = [
    *("yo", "aha", "hm", "sure", "nope", "wow", "same", "true"),
    *("nice", "why?", "agreed", "oh my", "not me", "soon", "ha!", "me too"),
]
BROWSERS = ["Wayfinder", "Lantern", "Periscope Web", "Skiff", "Tern"]
MAIL_HOSTS = [f"{name}.example" for name in ("post", "letters", "inbox", "pigeon", "relay")]


def names(random: Generator, count: int, syllables: int) -> list[str]:
    """All different, and capitalised."""
    distinct: dict[str, None] = {}
    while len(distinct) < count:
        for row in below(random, count * syllables, len(_SYLLABLES)).reshape(count, -1).tolist():
            distinct["".join(_SYLLABLES[at] for at in row).capitalize()] = None
    return list(distinct)[:count]


def prose(random: Generator, count: int) -> str:
    """So many words, the short ones most often, with some punctuation."""
    words = [word.lower() for n in (1, 2, 3) for word in names(random, 300 * n * n, n)]
    endings = [" "] * 40 + [", ", ", ", ", ", ". ", ". ", ". ", "; ", "'s ", "? "]
    chosen = zip(
        falling(len(words), 1.0, 20).draw(random, count).tolist(),
        below(random, count, len(endings)).tolist(),
        strict=True,
    )
    return "".join(words[word] + endings[ending] for word, ending in chosen)
