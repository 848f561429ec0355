"""Results made readable: summaries, sheets of pictures and the HTML page."""
