"""One module a command. Each defines `register(app)`, and nothing else lists it.

Every module here is imported at start-up, so it imports heavy libraries inside its command.
"""
