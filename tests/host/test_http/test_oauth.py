"""The server as an OAuth resource server, against an issuer whose keys the tests hold."""

import base64
import hashlib
import hmac
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.server.request_state import AESGCMRequestStateCodec, InvalidRequestState

from mcp_host.errors import StartupError

PUBLIC = "https://mcp.example.com/mcp"
METADATA = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp"
SHARED = "a-token-that-is-long-enough"
FORMS = {"elicitation": {}}


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Pages)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.up, self.requests, self.rotations = True, 0, 0
        self.answers = {}
        """By path: a status, headers and a body, in place of the usual pages."""
        self.rotate()

    def rotate(self):
        self.rotations += 1
        self.key, self.kid = ec.generate_private_key(ec.SECP256R1()), f"key{self.rotations}"

    def claims(self, **changes):
        claims = {"iss": self.url, "aud": PUBLIC, "sub": "ada", "scope": "mcp:write"}
        claims = claims | {"exp": time.time() + 600} | changes
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, key=None, kid=None, **changes):
        return jwt.encode(
            self.claims(**changes), key or self.key, "ES256", {"kid": kid or self.kid}
        )


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        issuer.requests += 1
        key = jwt.algorithms.ECAlgorithm.to_jwk(issuer.key.public_key(), as_dict=True)
        about = {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
        pages = {
            "/.well-known/oauth-authorization-server": about,
            "/keys": {"keys": [key | {"kid": issuer.kid}]},
        }
        if self.path in issuer.answers:
            status, headers, body = issuer.answers[self.path]
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(body.encode())
        self.send_response(200 if issuer.up and self.path in pages else 404)
        self.end_headers()
        self.wfile.write(json.dumps(pages.get(self.path)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer():
    with Issuer() as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.02], daemon=True).start()
        yield issuer
        issuer.shutdown()


@pytest.fixture
def guarded(start, issuer):
    return lambda *token, **more: start(*token, oauth_issuer=issuer.url, public_url=PUBLIC, **more)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def attempt(client, tool="whoami", **arguments):
    """The status of a call, and the parameters of its challenge."""
    with client.send("tools/call", {"name": tool, "arguments": arguments}) as response:
        response.read()
    challenge = response.headers.get("WWW-Authenticate", "")
    return response.status_code, dict(re.findall(r'(\w+)="([^"]*)"', challenge))


def test_a_client_can_find_out_where_to_log_in(guarded, issuer):
    server = guarded(allowed_origins="https://app.example")
    expected = {"resource_metadata": METADATA, "scope": "mcp:read mcp:write"}
    assert attempt(server.client()) == (401, expected)
    headers = {"Host": "mcp.example.com", "Origin": "https://app.example"}
    for path in ("/mcp", ""):
        address = server.url.replace("/mcp", f"/.well-known/oauth-protected-resource{path}")
        response = server.http.get(address, headers=headers)
        assert response.json() == {
            "resource": PUBLIC,
            "authorization_servers": [issuer.url],
            "scopes_supported": ["mcp:read", "mcp:write"],
            "bearer_methods_supported": ["header"],
        }
    assert "WWW-Authenticate" in response.headers["Access-Control-Expose-Headers"]
    assert issuer.requests == 0


def signed_with_the_public_key(issuer):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    header = {"alg": "HS256", "kid": issuer.kid}
    body = b".".join(part(json.dumps(half).encode()) for half in (header, issuer.claims()))
    signature = hmac.digest(issuer.key.public_key().public_bytes(*form), body, "sha256")
    return (body + b"." + part(signature)).decode()


def test_each_kind_of_bad_token_is_refused(guarded, issuer):
    server = guarded(SHARED)
    stranger = ec.generate_private_key(ec.SECP256R1())
    bad = {
        "opaque": "not a signed JWT",
        f"{SHARED}x": "not a signed JWT",
        issuer.token(exp=time.time() - 1): "expired",
        issuer.token(exp=None): "no exp",
        issuer.token(exp="never"): "not valid",
        issuer.token(nbf=time.time() + 600): "not valid",
        issuer.token(aud="https://mcp.example.com"): "another audience",
        issuer.token(aud=None): "no aud",
        issuer.token(iss=f"{issuer.url}/"): "another issuer",
        issuer.token(sub=None): "no subject",
        issuer.token(key=stranger): "signature",
        issuer.token(key=stranger, kid="other"): "does not publish",
        jwt.encode(issuer.claims(), None, "none", {"kid": issuer.kid}): "signature",
        signed_with_the_public_key(issuer): "signature",
    }
    for token, why in bad.items():
        status, challenge = attempt(server.client(headers=bearer(token)))
        assert (status, challenge["error"]) == (401, "invalid_token")
        assert why in challenge["error_description"]
        assert challenge["resource_metadata"] == METADATA
    status, challenge = attempt(server.client(headers=bearer(issuer.token(scope="openid"))))
    assert (status, challenge["error"]) == (403, "insufficient_scope")

    good = issuer.token(aud=["other", PUBLIC], nbf=time.time() + 5)
    assert server.client(headers=bearer(good)).call("whoami") == "ada ['mcp:write']"
    assert server.client(headers=bearer(SHARED)).call("whoami") == "-"
    assert [line.get("caller") for line in server.log()[-2:]] == ["ada", None]
    assert not any(token in server.stderr for token in [*bad, good])


def test_keys_are_fetched_again_on_rotation_and_an_issuer_that_is_down_refuses(guarded, issuer):
    server = guarded()

    def status(token):
        return attempt(server.client(headers=bearer(token)))[0]

    old, issuer.up = issuer.token(), False
    assert status(old) == 503
    issuer.up = True
    assert status(old) == 200
    fetched, issuer.up = issuer.requests, False
    assert (status(old), issuer.requests) == (200, fetched)
    issuer.rotate()
    issuer.up = True
    assert (status(issuer.token()), status(old)) == (200, 401)


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_read_scope_gets_what_a_read_only_server_serves(guarded, issuer, tmp_path, era):
    client = guarded().client(era, headers=bearer(issuer.token()))
    assert client.call("export", text="file") == "file"
    client.headers |= bearer(issuer.token(scope="mcp:read"))  # in the same legacy session
    assert client.call("whoami") == "ada ['mcp:read']"
    listed = client.request("tools/list")["result"]
    tools = {tool["name"]: tool for tool in listed["tools"]}
    assert listed.get("cacheScope") == {"modern": "private", "legacy": None}[era]
    assert "append" not in tools
    assert tools["export"]["annotations"]["readOnlyHint"]
    assert attempt(client, "export", text="")[0] == 200
    for tool, arguments in (("append", {"line": "x"}), ("export", {"text": "file"})):
        status, challenge = attempt(client, tool, **arguments)
        assert (status, challenge["error"]) == (403, "insufficient_scope")
        assert challenge["scope"] == "mcp:read mcp:write"
    assert list(tmp_path.iterdir()) == []


def test_the_read_scope_holds_through_a_compact_list(guarded, issuer):
    client = guarded(tool_list="compact").client(headers=bearer(issuer.token(scope="mcp:read")))
    listed = [tool["name"] for tool in client.request("tools/list")["result"]["tools"]]
    assert listed == ["find_tools", "call_read_tool"]
    assert "append" not in client.call("find_tools")["plugins"]["team"]
    inner = {"name": "append", "arguments": {"line": "x"}}
    assert attempt(client, "call_write_tool", **inner)[0] == 403
    assert "lacks the scope mcp:write" in client.call("call_read_tool", **inner)


def test_callers_are_kept_apart_on_every_replica(guarded, issuer):
    first, second = guarded(SHARED), guarded(SHARED)
    tokens = {name: bearer(issuer.token(sub=name)) for name in ("ada", "bob")}
    ada = first.client(headers=tokens["ada"], capabilities=FORMS)
    bob = second.client(headers=tokens["bob"], capabilities=FORMS)
    anyone = second.client(headers=bearer(SHARED), capabilities=FORMS)
    saved = re.search(r"characters are in (.+)\]", ada.call("large"))[1]
    asked = ada.request("tools/call", name="names")["result"]
    answers = {
        key: {"action": "accept", "content": {"name": "A"}} for key in asked["inputRequests"]
    }
    resumed = {"name": "names", "inputResponses": answers, "requestState": asked["requestState"]}
    for other in (bob, anyone):
        assert "another user's" in other.call("size", path=saved)
        assert "requestState" in other.request("tools/call", **resumed)["error"]["message"]
    ada.server = second
    assert ada.call("size", path=saved) == {"result": 100_000}
    assert "Last?" in json.dumps(ada.request("tools/call", **resumed)["result"]["inputRequests"])

    session = first.client("legacy", headers=tokens["ada"])
    session.headers |= tokens["bob"]
    assert attempt(session)[0] == 404


def test_the_state_key_is_no_constant(start):
    state = start().client(capabilities=FORMS).request("tools/call", name="names")["result"]
    codec = AESGCMRequestStateCodec([hashlib.sha256(b"mcp-host request state ").digest()])
    with pytest.raises(InvalidRequestState):
        codec.unseal(state["requestState"])


def test_audience_advertised_and_required_scopes_are_separate_settings(guarded, issuer):
    server = guarded(
        oauth_audience="an-id", oauth_read_scope="read", oauth_advertised_scopes="api://x/read"
    )
    assert attempt(server.client())[1]["scope"] == "api://x/read"
    token = issuer.token(aud="an-id", scope=None, scp="read")
    assert server.client(headers=bearer(token)).call("whoami") == "ada ['read']"


@pytest.mark.parametrize(
    ("issuer_url", "public_url", "message"),
    [
        ("https://id.example.com", None, "needs public_url"),
        ("https://id.example.com", "https://mcp.example.com/", "the whole address"),
        ("http://id.example.com", PUBLIC, "must be an https address"),
    ],
)
def test_settings_that_cannot_work_stop_start_up(serve, issuer_url, public_url, message):
    with pytest.raises(StartupError, match=message):
        serve(settings={"host.oauth_issuer": issuer_url, "host.public_url": public_url})


def test_roles_and_permissions_count_but_never_widen_a_grant(guarded, issuer):
    server = guarded()
    for claims, status in (
        ({"scope": None, "roles": ["mcp:read"]}, 200),
        ({"scope": "openid", "permissions": ["mcp:write"]}, 200),
        ({"scope": "openid", "roles": ["admin"]}, 403),
    ):
        assert attempt(server.client(headers=bearer(issuer.token(**claims))))[0] == status
    token = issuer.token(scope="mcp:read", permissions=["mcp:read", "mcp:write"])
    assert server.client(headers=bearer(token)).call("whoami") == "ada ['mcp:read']"


def test_keys_are_found_past_a_web_page_at_the_third_address_and_through_a_redirect(start, issuer):
    tenant = f"{issuer.url}/tenant"
    about = json.dumps({"issuer": tenant, "jwks_uri": f"{issuer.url}/moved"})
    issuer.answers = {
        "/tenant/.well-known/openid-configuration": (200, {}, "<html>"),
        "/.well-known/openid-configuration/tenant": (200, {}, about),
        "/moved": (302, {"Location": "/keys"}, ""),
    }
    server = start(oauth_issuer=tenant, public_url=PUBLIC)
    assert attempt(server.client(headers=bearer(issuer.token(iss=tenant))))[0] == 200
