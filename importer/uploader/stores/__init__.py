"""Where runs are kept. `open_store` picks the fastest way to a URI that is known to be right."""

from importer.uploader.stores.api.batches import count_requests
from importer.uploader.stores.base import Experiment, NewRun, RunUpdate, Store, StoredRun
from importer.uploader.stores.opening import open_store

__all__ = ["Experiment", "NewRun", "RunUpdate", "Store", "StoredRun", "count_requests", "open_store"]
