"""Work that runs outside a request: the durable queue, its workers and their child processes."""
