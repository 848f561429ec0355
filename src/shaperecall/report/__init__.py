"""Results made visible: overlays, sheets of pictures and the HTML page."""
