"""What the logic needs in any process, be it the server or one of its children."""

import os

from alphatree_engine import warm_up
from alphatree_service.models.catalog import Catalog
from alphatree_service.settings import Settings
from alphatree_service.storage.database import Database


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.catalog = Catalog(self.database, settings.cache_bytes)


def prepare_child(settings: Settings) -> Store:
    """Make a child process ready for its first task."""
    warm_up()
    store = Store(settings)
    if hasattr(os, "nice"):
        os.nice(10)  # Predictions in the parent come first.
    return store
