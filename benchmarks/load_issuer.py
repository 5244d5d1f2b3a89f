"""The least of an OAuth issuer that bench_load.py needs: keys on loopback, and tokens."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

AUDIENCE = "https://mcp.example.com/mcp"


class Issuer:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        page: dict[str, object] = {}

        class Pages(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(page).encode())

            def log_message(self, *_: object) -> None:
                pass

        server = HTTPServer(("127.0.0.1", 0), Pages)
        self.url = f"http://127.0.0.1:{server.server_port}"
        key = jwt.algorithms.ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        # One page serves as the metadata and as the key set.
        page |= {"issuer": self.url, "jwks_uri": f"{self.url}/keys", "keys": [key | {"kid": "1"}]}
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def token(self, subject: str) -> str:
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": subject, "scope": "mcp:write"}
        return jwt.encode({**claims, "exp": time.time() + 3600}, self._key, "ES256", {"kid": "1"})
