"""Everything that touches the database directly: connections, tables, blobs and migrations."""
