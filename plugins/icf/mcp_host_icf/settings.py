from pathlib import Path

from pydantic import BaseModel, Field


class Settings(BaseModel):
    paths: list[Path] = Field(
        default=[], description="Serve only these files and folders, which lie inside the roots."
    )
    max_file_size: int = Field(
        default=200_000_000, ge=1, description="Bytes in the largest ICF or ICX file to index."
    )
