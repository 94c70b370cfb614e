"""The simple commands in a shell script. shlex cannot tell a quoted `;` or `$(` from a live one."""

import re

_REDIRECTION = re.compile(r"(?:\d*|&)(<<<|<<-?|[<>]&|>>|>\||<>|[<>])")
_BACKTICKS = re.compile(r"`((?:\\.|[^`\\])*)`?", re.DOTALL)
_SINGLE = re.compile(r"'([^']*)'?|\$'((?:\\.|[^'\\])*)'?", re.DOTALL)
_VALUE = "$_"  # stands for what a substitution prints


def commands_in(script: str) -> list[list[str]]:
    """Return each command's words, substitutions' too: unquoted, unexpanded, no redirections."""
    reader = _ShellReader(script)
    reader.read()
    return [words for words in reader.commands if words]


class _ShellReader:
    def __init__(self, text: str) -> None:
        self.commands: list[list[str]] = []
        self._text = text
        self._at = 0
        self._here_ends: list[str] = []

    def _peek(self) -> str:
        return self._text[self._at : self._at + 1]

    def _skip(self, *starts: str) -> bool:
        prefix = next((start for start in starts if self._text.startswith(start, self._at)), "")
        self._at += len(prefix)
        return bool(prefix)

    def _match(self, pattern: re.Pattern[str]) -> str | None:
        if matched := pattern.match(self._text, self._at):
            self._at = matched.end()
            return "".join(matched.groups(""))
        return None

    def _line(self) -> str:
        end = self._text.find("\n", self._at)
        start, self._at = self._at, len(self._text) if end < 0 else end
        return self._text[start : self._at]

    def read(self, *, nested: bool = False) -> None:
        words: list[str] = []
        while (char := self._peek()) and not (nested and self._skip(")")):
            if self._skip(" ", "\t", "\\\n"):
                continue
            if char == "#":
                self._line()
            elif self._skip("<(", ">("):
                self.read(nested=True)
            elif operator := self._match(_REDIRECTION):
                self._redirect(operator)
            elif self._skip(*";&|\n()"):
                self.commands.append(words)
                words = []
                if char == "(":
                    self.read(nested=True)
                elif char == "\n":
                    self._skip_here_documents()
            else:
                words.append(self._word())
        self.commands.append(words)

    def _redirect(self, operator: str) -> None:
        while self._skip(" ", "\t"):
            pass
        target = self._word()
        if operator in ("<<", "<<-"):
            self._here_ends.append(target)

    def _skip_here_documents(self) -> None:
        while self._here_ends and self._peek():
            if self._line().strip() == self._here_ends[0]:
                del self._here_ends[0]
            self._skip("\n")

    def _word(self) -> str:
        pieces, quoted = [], False
        while (char := self._peek()) and (quoted or char not in " \t\n;&|()<>"):
            if self._skip('"'):
                quoted = not quoted
            elif not quoted and (literal := self._match(_SINGLE)) is not None:
                pieces.append(literal)
            else:
                pieces.append(self._piece(quoted=quoted))
        return "".join(pieces)

    def _piece(self, *, quoted: bool) -> str:
        if self._skip("$("):
            self.read(nested=True)
            return _VALUE
        if (inner := self._match(_BACKTICKS)) is not None:
            self.commands += commands_in(inner.replace("\\`", "`"))
            return _VALUE
        escaped, char = self._skip("\\"), self._peek()
        self._at += 1
        if escaped and char == "\n":
            return ""
        return f"\\{char}" if escaped and quoted and char not in '$`"\\' else char
