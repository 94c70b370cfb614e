"""What a front end can ask for. Nothing here knows HTTP, argparse or MCP."""
