"""Checking an OAuth access token against the keys that its issuer publishes."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt

from mcp_host.context import Caller
from mcp_host.errors import describe
from mcp_host.loading.addresses import is_private_in_transit

logger = logging.getLogger("mcp_host")

# Never "none", nor HMAC, which would take a public key for a secret.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
_ALGORITHMS += ["ES256", "ES384", "ES512", "EdDSA"]
_KEY_LIFE_SECONDS = 300
# Made-up key ids must not turn every request into one to the issuer.
_FETCH_INTERVAL_SECONDS = 1
_FETCH_TIMEOUT_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60


class BadTokenError(Exception):
    """Why a token is refused, in words that hold nothing of the token."""


class IssuerDownError(Exception):
    """The keys that would judge a token cannot be had."""


class Verifier:
    def __init__(self, issuer: str, audience: str, scopes: set[str]) -> None:
        self._scopes = scopes
        self._issuer = issuer
        self._audience = audience
        self._keys: dict[str | None, Any] = {}
        self._fetched_at = self._tried_at = float("-inf")
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> Caller:
        try:
            key_id = jwt.get_unverified_header(token).get("kid")
        except (jwt.PyJWTError, ValueError, RecursionError):
            raise BadTokenError("The token is not a signed JWT.") from None
        claims = self._decode(token, await self._key(key_id))
        subject = claims.get("sub") or claims.get("client_id")
        if not subject or not isinstance(subject, str):
            raise BadTokenError("The token names no subject.")
        return Caller(subject, _scopes(claims, self._scopes), claims)

    def _decode(self, token: str, key: Any) -> dict[str, Any]:
        try:
            claims = jwt.decode(
                token,
                key,
                _ALGORITHMS,
                issuer=self._issuer,
                audience=self._audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud"]},
            )
            if float(claims["exp"]) <= time.time():  # the leeway is for a token that is too new
                raise jwt.ExpiredSignatureError
        except jwt.ExpiredSignatureError:
            raise BadTokenError("The token has expired.") from None
        except jwt.InvalidAudienceError:
            raise BadTokenError("The token is for another audience.") from None
        except jwt.InvalidIssuerError:
            raise BadTokenError("The token is from another issuer.") from None
        except jwt.MissingRequiredClaimError as error:
            raise BadTokenError(f"The token has no {error.claim} claim.") from None
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError):
            raise BadTokenError("The token's signature or claims are not valid.") from None
        return claims

    async def _key(self, key_id: str | None) -> Any:
        if not self._has(key_id):
            asked_at = time.monotonic()
            async with self._fetching:
                if self._tried_at < asked_at:
                    await asyncio.sleep(max(0, self._tried_at + _FETCH_INTERVAL_SECONDS - asked_at))
                    await self._refresh()
        if self._has(key_id):
            return self._keys[key_id]
        if self._fetched_at < self._tried_at:
            raise IssuerDownError
        raise BadTokenError("The token is signed with a key that the issuer does not publish.")

    def _has(self, key_id: str | None) -> bool:
        return key_id in self._keys and time.monotonic() - self._fetched_at < _KEY_LIFE_SECONDS

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(_FETCH_TIMEOUT_SECONDS):
                self._keys = await _fetch_keys(self._issuer)
        except Exception as error:
            logger.warning("Cannot get the keys of %s. %s", self._issuer, describe(error))
            self._tried_at = time.monotonic()
        else:
            self._fetched_at = self._tried_at = time.monotonic()


async def _fetch_keys(issuer: str) -> dict[str | None, Any]:
    hooks = {"request": [_require_privacy]}
    async with httpx2.AsyncClient(follow_redirects=True, event_hooks=hooks) as http:
        address = (await _fetch_metadata(http, issuer))["jwks_uri"]
        published = jwt.PyJWKSet.from_dict((await http.get(address)).raise_for_status().json())
    keys = {key.key_id: key.key for key in published.keys if key.public_key_use in ("sig", None)}
    if len(keys) == 1:  # then a token need not name it
        keys[None] = next(iter(keys.values()))
    return keys


async def _require_privacy(request: httpx2.Request) -> None:
    """For each request, so that no redirect leads to keys that someone could replace in transit."""
    if not is_private_in_transit(str(request.url)):
        raise ValueError(f"{request.url} is not https")


async def _fetch_metadata(http: httpx2.AsyncClient, issuer: str) -> dict[str, Any]:
    url = urlsplit(issuer.removesuffix("/"))
    origin = f"{url.scheme}://{url.netloc}"
    problem = "it publishes no metadata with a jwks_uri"
    for address in (
        f"{origin}{url.path}/.well-known/openid-configuration",
        f"{origin}/.well-known/oauth-authorization-server{url.path}",
        f"{origin}/.well-known/openid-configuration{url.path}",
    ):
        # Some servers answer every address with a page, or lead to their login.
        with suppress(httpx2.HTTPStatusError, ValueError, KeyError, TypeError):
            metadata: dict[str, Any] = (await http.get(address)).raise_for_status().json()
            if metadata["issuer"] != issuer:
                problem = f'it calls itself "{metadata["issuer"]}"; host.oauth_issuer must match'
            elif metadata["jwks_uri"]:
                return metadata
    raise ValueError(problem)


def _scopes(claims: dict[str, Any], ours: set[str]) -> frozenset[str]:
    """Entra gives an application its rights as roles, and Auth0 a user theirs as permissions.

    Those never widen a grant: a user who may write can have let this client only read.
    """
    granted = _words(claims.get("scope") or claims.get("scp"))
    if granted & ours:
        return granted
    return granted | _words(claims.get("roles")) | _words(claims.get("permissions"))


def _words(claim: object) -> frozenset[str]:
    if isinstance(claim, str):
        return frozenset(claim.split())
    return frozenset(map(str, claim if isinstance(claim, list) else ()))
