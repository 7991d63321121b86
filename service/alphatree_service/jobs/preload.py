"""What the template does, by importing this module, before it forks any child."""

import gc
import importlib
import signal

# A signal to the process group is for the server, which decides what becomes of the work. Children inherit this.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)

gc.disable()
for module in ("runtime", "logic.planning", "logic.models", "logic.tensors"):
    importlib.import_module(f"alphatree_service.{module}")
importlib.import_module("alphatree_service.database.rows").Row.registry.configure()
importlib.import_module("alphatree_engine").warm_up()
gc.freeze()  # The collector would otherwise touch, and so copy, every page that children share.
gc.enable()
