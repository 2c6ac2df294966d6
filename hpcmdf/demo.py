"""Where the demo's config is. In a checkout it is a link to configs/demo.yaml."""

from pathlib import Path

CONFIG = Path(__file__).with_name("demo.yaml")
