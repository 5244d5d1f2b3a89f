"""From a function's signature to a JSON schema, and checking values against it."""
