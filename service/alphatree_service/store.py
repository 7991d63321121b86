"""What the logic needs in any process, be it the server or one of its children."""

from alphatree_service.models.catalog import Catalog
from alphatree_service.settings import Settings
from alphatree_service.storage.database import Database


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.catalog = Catalog(self.database, settings.cache_bytes)
