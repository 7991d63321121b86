"""Everything that touches the database directly: connections, tables, blobs, the queue and migrations."""
