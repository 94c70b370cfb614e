"""A command's arguments, as most programs read them."""

from collections.abc import Sequence


class Arguments:
    """Split into options and operands. `valued` lists the options that take a value."""

    def __init__(self, arguments: Sequence[str], valued: str = "") -> None:
        self.all = list(arguments)
        self.options: set[str] = set()
        self.operands: list[str] = []
        self.tail: list[str] = []  # everything from the first operand on
        takes_value, at, ended = valued.split(), 0, False
        while at < len(arguments):
            word, at = arguments[at], at + 1
            if ended or not word.startswith("-") or word == "-":
                self.operands.append(word)
                self.tail = self.tail or self.all[at - 1 :]
            elif word == "--":
                ended = True
            elif self._add_option(word, takes_value):
                at += 1

    def _add_option(self, word: str, valued: list[str]) -> bool:
        """Add an option, or a group of short ones. Return whether the next word is its value."""
        self.options.add(word)
        if word.startswith("--") or word in valued:
            name, _, value = word.partition("=")
            if value not in ("false", "none"):
                self.options.add(name)
            return word in valued
        for position, letter in enumerate(word[1:], 2):
            self.options.add(f"-{letter}")
            if f"-{letter}" in valued:
                return position == len(word)
        return False

    def has(self, names: str) -> bool:
        """Whether any of these options, which spaces separate, is present."""
        return not self.options.isdisjoint(names.split())

    def starts(self, phrase: str) -> bool:
        """Whether the operands begin with these words."""
        wanted = phrase.split()
        return self.operands[: len(wanted)] == wanted
