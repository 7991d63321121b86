"""Growing a tree. ID3, C4.5 and CART are settings (`recipe`) of one loop (`loop`)."""
