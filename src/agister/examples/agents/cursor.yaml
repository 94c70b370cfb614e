description: Cursor's CLI through ACP, with your own login. Written from its docs, and not tried.
# Log in first with `cursor-agent login`, or set CURSOR_API_KEY. The program is also named `agent`.
# The plan holds only for what it asks about, and it is not known to ask before an edit.
runtime: acp
command: [cursor-agent, acp]
