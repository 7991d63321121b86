"""What all routes share: access, logs, metrics, errors, request bodies and paging."""
