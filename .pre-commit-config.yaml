# ruff on each commit; the import rules and mypy, which need every package, on each push.
default_install_hook_types: [pre-commit, pre-push]
default_stages: [pre-commit]
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: python
        additional_dependencies: &ruff ["ruff>=0.17.8,<0.18"] # as in pyproject.toml
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: python
        additional_dependencies: *ruff
        types: [python]
      - id: lint-and-types
        name: import rules and mypy
        entry: python scripts/test -e lint,types
        language: python
        pass_filenames: false
        always_run: true
        stages: [pre-push]
