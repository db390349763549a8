"""Finds where a script's SQL statement ends, and the variables in it."""

import re

from rowhop.suites.script.program import Sql, Use
from rowhop.suites.script.values import NAME, ScriptError

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""
    (?P<blank> [ \t\n\f\v]+ | --[^\n]* )
    | (?P<quote> [eE]?' | " | \$(?:{NAME})?\$ )
    | (?P<word> [{_LETTER}] [{_LETTER}0-9$]* )
    | :(?P<variable> {NAME} )
    | /\* | :+ | \\[;:] | .
    """,
    re.VERBOSE,
)
_BLANK = re.compile(r"(?:[ \t\n\f\v]+|--[^\n]*)*+")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_REST_OF_ESCAPED_STRING = re.compile(r"(?:[^'\\]|\\.|'')*+'", re.DOTALL)
_QUOTED_VARIABLE = re.compile(rf"(?<!:):({NAME})")
_WORD_CHARACTER = re.compile(rf"[{_LETTER}0-9]")


def after_blanks(text: str, position: int) -> int:
    """The position after one block comment, or after any white space and line comments."""
    if text.startswith("/*", position):
        return _after_comment(text, position)
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def statement(text: str, start: int, line: int) -> tuple[Sql, int]:
    """The statement, and the position of the `;` or backslash after it, or of the text's end."""
    pieces, words = list[str | Use](), list[str]()
    position = copied = end = start
    parentheses = brackets = 0
    while match := _TOKEN.match(text, position):
        token = match[0]
        if token in ("\\", "\\;") or (token == ";" and parentheses <= 0):
            break
        position = _after_comment(text, position) if token == "/*" else match.end()
        if match["blank"] or token == "/*":
            continue
        parentheses += (token == "(") - (token == ")")
        brackets += (token == "[") - (token == "]")
        if match["word"]:
            words.append(token.lower())
        elif match["variable"]:
            alone = not _WORD_CHARACTER.match(text[match.start() - 1 : match.start()])
            pieces += [text[copied : match.start()], Use(token[1:], alone, brackets > 0)]
            copied = position
        elif match["quote"]:
            position = _after_quoted(text, position, token)
            for quoted in _QUOTED_VARIABLE.finditer(text, match.end(), position):
                pieces += [text[copied : quoted.start()], Use(quoted[1], False, True)]
                copied = quoted.end()
        elif token == "\\:":
            pieces.append(text[copied : match.start()])
            copied = match.start() + 1
        end = position
    return Sql(line, (*pieces, text[copied:end]), tuple(words)), position


def _after_quoted(text: str, start: int, quote: str) -> int:
    """A doubled quote needs no care: it reads as the end of one string and the start of another."""
    if quote.lower() == "e'":
        if rest := _REST_OF_ESCAPED_STRING.match(text, start):
            return rest.end()
    elif (found := text.find(quote, start)) >= 0:
        return found + len(quote)
    raise ScriptError(f"this statement has a quote ({quote[:40]}) that is never closed")


def _after_comment(text: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise ScriptError("a comment (/*) is never closed")
