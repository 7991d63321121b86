"""What the logic needs in any process, be it the server or one of its children."""

from alphatree_service.config import Config
from alphatree_service.database.connections import Database
from alphatree_service.logic.catalog import Catalog


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.database = Database(config.database_url)
        self.catalog = Catalog(self.database, config.cache_bytes)
