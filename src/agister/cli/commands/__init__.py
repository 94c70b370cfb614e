"""One module a command, with `add_arguments(parser)` and `run(args)`, which returns the exit code.

A module is imported only when its command is typed. One that holds several small commands tells
them apart by `parser.name` and `args.verb`.
"""
