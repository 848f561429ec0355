"""Keep out every page and program that does not have the address that the workbench printed."""

import secrets

from flask import Flask, Response, abort, request

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, host: str, token: str) -> None:
    """Refuse a request without the token, for another host, or from another origin.

    The token is the first part of every path. A cookie would also go to the other servers on this machine.

    Parameters
    ----------
    app : Flask
    host : str
        The address and port that the server listens on.
    token : str
    """
    hosts = host, host.replace("127.0.0.1", "localhost")

    @app.before_request
    def check() -> None:
        # A name that an attacker points at this machine (DNS rebinding) still arrives as that name.
        if request.headers.get("Host") not in hosts:
            abort(403, "The workbench answers only at the address that it printed.")
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "The workbench answers only its own page.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that the workbench printed. It is new at each start.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
