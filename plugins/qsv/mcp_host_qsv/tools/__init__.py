"""The tools, resources and prompts, with their schemas and guidance."""
