"""Stands in for a browser and its user: `browser.py NAME URL` logs in and consents."""

import re
import sys

import httpx2

name, url = sys.argv[1:]
with httpx2.Client(follow_redirects=True, trust_env=False) as http:
    page = http.get(url)
    for prompt in ("login", "consent"):
        action = re.search(r'action="([^"]+)"', page.text)[1]
        page = http.post(action, data={"prompt": prompt, "login": name, "password": "any"})
    page.raise_for_status()
