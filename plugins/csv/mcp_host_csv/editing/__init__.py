"""Writing files, and changing cells while every other byte stays."""
