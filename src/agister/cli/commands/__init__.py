"""One module a command, with `add_arguments(parser)` and `run(args)`.

`run` returns the exit code, or nothing for 0. A module that holds several small commands tells them
apart by `parser.name` and `args.verb`. Help and completion import these modules, so one that needs
the engine or asyncio, which are slow to load, imports it in the function that uses it.
"""
