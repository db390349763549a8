"""The names of the SNB tables, and the way to their SQL templates."""

from rowhop_loader import schema

SCHEMA = "snb"
STATIC = ["place", "organisation", "tag_class", "tag"]
GROWING = ["person", "study_at", "work_at", "knows", "forum", "message", "likes", "membership"]
"""The tables whose rows say whether they came with the load."""
OF_EACH_PERSON = ["post_tally", "friend_list"]
"""Derived tables with at most a row for each person. The first release made no friend_list."""
ALL = [*STATIC, *GROWING, *OF_EACH_PERSON, "added_message"]


def sql(template: str, macro: str, *args: object) -> str:
    return schema.render(f"snb/{template}", macro, *args)


def statements(template: str, macro: str, *args: object) -> list[str]:
    return schema.statements(f"snb/{template}", macro, *args)
