"""The tools. Each checks its call, and has a worker do what touches the workbook."""
